"""The words with which spreadsheets and their users label a row of totals or other statistics."""

from collections.abc import Set
from typing import NamedTuple

from balance.sheets.text import words

_LABELS = {
    "sum": "total totals subtotal subtotals grandtotal sum sums summe gesamt gesamtsumme gesamtergebnis "
    "zwischensumme teilergebnis ergebnis insgesamt totaux somme totale totali subtotale somma suma soma "
    "totales totaal subtotaal eindtotaal som summa totalt delsumma ialt yhteensä razem celkem součet "
    "összesen toplam jumlah tổng σύνολο итого итог всего сумма разом всього 合計 合计 総計 总计 總計 小計 "
    "小计 集計 汇总 합계 총계 소계 총합계 المجموع",
    "mean": "average averages avg mean means ø ⌀ mittelwert durchschnitt schnitt mittel moyenne moy media "
    "promedio gemiddelde gemiddeld medel medelvärde gennemsnit gjennomsnitt keskiarvo średnia průměr átlag "
    "ortalama среднее средний середнє 平均 平均値 平均值 평균 المتوسط",
    "median": "median medians médiane mediana mediaan mediaani medyan медиана медіана 中央値 中位数 중앙값",
    "count": "count n anzahl nombre recuento cuenta conteo contagem conteggio aantal antal liczba počet "
    "количество 個数 件数 计数 개수",
    "min": "min minimum mínimo lowest worst мин минимум 最小 最小値 最小值 최소 최소값",
    "max": "max maximum máximo massimo maks maksimum highest best макс максимум "
    "最大 最大値 最大值 최대 최대값",
    "spread": "sd std stdev stddev deviation variance var standardabweichung écart desviación desvio "
    "標準偏差",
    "any": "overall all summary σ",
}
# Labels that are also people's names or initials, or ordinary words in a note.
_ALSO_NAMES = "max maks máximo massimo макс min мин best worst lowest highest suma soma som media medel moy"
_ALSO_NAMES += " n count nombre antal sd var all overall σ"
_FILLERS = "grand sub running of for per the all overall score scores game games tester testers value"
_FILLERS += " standard std dev général geral complessivo sous de des du general общий ara genel type"
_MAX_LENGTH = 60

_STATISTIC_OF = {word: statistic for statistic, text in _LABELS.items() for word in words(text)}
_NAME_WORDS, _LABEL_WORDS = set(words(_ALSO_NAMES)), {*_STATISTIC_OF, *words(_FILLERS)}


class Label(NamedTuple):
    """What a cell such as `Grand total` or `Max` says about its row."""

    words: frozenset[str]  # with "" for any name or number, so that `Ann total` is marked like `Bob total`
    statistics: frozenset[str]  # keys of `_LABELS`
    is_whole: bool  # the cell has no other words, as a note would
    is_clear: bool  # it is whole, and cannot be a person's name either


def label(cell: str, names: Set[str] = frozenset()) -> Label | None:
    """Parse a cell such as `Grand total` or `Average` as the label of a summary row; None if it is not.

    `names` are other words that a label may contain, such as the tester's name in `Ann total`.
    """
    found = words(cell) if len(cell) <= _MAX_LENGTH else []
    if found and found[0] in names and _STATISTIC_OF.keys() & found[1:]:  # `Max total` is like `Ann total`
        found[0] = "0"
    named = _STATISTIC_OF.keys() & found
    if not named or found == ["n", "a"]:
        return None
    is_whole = all(word in _LABEL_WORDS or word in names or word.isdecimal() for word in found)
    statistics = frozenset(_STATISTIC_OF[word] for word in named)
    own = frozenset(word if word in _LABEL_WORDS else "" for word in found)
    return Label(own, statistics, is_whole, is_whole and not named <= _NAME_WORDS)
