"""The words with which spreadsheets and their users label a row of totals or other statistics."""

import re
import unicodedata
from collections.abc import Set
from typing import NamedTuple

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
# These are people's names and initials too, or ordinary words in a note.
_ALSO_NAMES = "max maks máximo massimo макс min мин best worst lowest highest suma soma som media medel moy"
_ALSO_NAMES += " n count nombre antal sd var all overall σ"
_FILLERS = "grand sub running of for per the all overall score scores game games tester testers value"
_FILLERS += " standard std dev général geral complessivo sous de des du general общий ara genel type"
_MAX_LENGTH = 60


class Label(NamedTuple):
    """The statistics that a cell names, and how surely it is their label."""

    statistics: frozenset[str]
    is_whole: bool  # it has no other words, as a note would
    is_plain: bool  # nor is it a name


def words(text: str) -> list[str]:
    """Return the words of a text, without letter case or accents."""
    letters = (mark for mark in unicodedata.normalize("NFKD", text) if not unicodedata.combining(mark))
    return re.findall(r"[^\W_]+|⌀", "".join(letters).casefold())


_STATISTIC_OF = {word: statistic for statistic, text in _LABELS.items() for word in words(text)}
_NAMES, _FILLER_WORDS = set(words(_ALSO_NAMES)), set(words(_FILLERS))


def label(cell: str, names: Set[str] = frozenset()) -> Label | None:
    """Return what a cell may label. `names` are the words that may stand beside it, as in `Ann total`."""
    found = words(cell) if len(cell) <= _MAX_LENGTH else []
    named = [word for word in found if word in _STATISTIC_OF]
    rest = [word for word in found if word not in (*named, *_FILLER_WORDS) and not word.isdecimal()]
    if not named or found == ["n", "a"]:
        return None
    statistics, is_whole = frozenset(map(_STATISTIC_OF.__getitem__, named)), names >= {*rest}
    return Label(statistics, is_whole, is_whole and bool({*named} - _NAMES))
