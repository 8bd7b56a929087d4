"""What the names and texts of games tend to mean, in several languages.

Words only suggest candidates and break ties: what a game does in test play decides. Patterns are matched
against the output of `spaced`, so `gameOver`, `GAME_OVER` and "Game Over!" are alike, and `vel` does not
match `level`.
"""

import itertools
import re
import unicodedata
from collections.abc import Container, Iterable
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=20_000)
def spaced(text: str) -> str:
    """Return a name or text as lower-case words with single spaces, and no accents on Latin letters."""
    plain = re.sub(r"(?<=[a-zA-Z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
    split = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])(?=\d)", " ", unicodedata.normalize("NFC", plain))
    words = re.findall(r"[^\W_]+", split.casefold())
    is_spelt_out = len(words) > 3 and all(len(word) == 1 for word in words)  # as in "G A M E  O V E R"
    return ("" if is_spelt_out else " ").join(words)


class Words:
    """A regular expression that matches whole words. `anywhere` matches within words too, as for Chinese."""

    def __init__(self, pattern: str, anywhere: str = "") -> None:
        self._pattern = re.compile(rf"\b(?:{pattern})\b" + (f"|{anywhere}" if anywhere else ""))

    def __call__(self, text: str) -> bool:
        """Return whether a name or text has one of the words."""
        return bool(self._pattern.search(spaced(text)))

    def are_all_of(self, text: str) -> bool:
        """Return whether a name or text is made up only of words from this set."""
        return self(text) and not self._pattern.sub("", spaced(text)).strip()


# Numbers that a game keeps.
_STAGE = r"levels?|lvl|lev|stage|waves?|round|floor|nivel|niveau|livello|fase|poziom|runde|ronda|oleada"
_STAGE += r"|bolum|onda|etap|etapa|manche|welle|fala|dalga|seviye|taso|уровень|волна|рівень"
SCORE = Words(
    r"\w*scores?|points|pts|puntos?|punta\w+|puntu\w+|punteggio|punti|punkt\w*|pont[ou]\w*|placar|skore?|puan"
    r"|wynik|pisteet|poang|poeng|pkt|marcador|очки|очков|сч[её]т|рахунок|результат",
    "分数|得分|积分|分數|スコア|点数|得点|점수",
)
ACHIEVEMENT = Words(
    r"kill\w*|coins?|collect\w*|caught|catch\w*|hits|eaten|distance|met(er|re)s|lines|dodged|passed|cleared"
    r"|gems|stars|apples|destroyed|defeated|slain|popped|matche[sd]|pairs|correct|xp|point|monedas|moedas"
)
STAGE = Words(_STAGE, "关卡|レベル|ステージ|레벨")
STAGE_COUNTER = Words(rf"{_STAGE}|curr?(ent)?|game|num(ber)?|n[or]?|id|idx|index|count(er)?|a[ct]+ual|world")
LIVES = Words(
    r"li[vf]es|life|hearts?|health|hp|attempts|tries|chances|balls? ?(left|rem\w*)|ships( left)?|vidas?|vies?"
    r"|vite|leben|zyci[ae]|nyawa|жизн\w*",
    "生命|ライフ|残機",
)
DEATHS = Words(r"((current|total|num|player|n) )?deaths|deaths? (count(er)?|num\w*)|muertes|mortes|tode")
MOTION = Words(r"[xy]|d[xy]|v[xy]|pos\w*|vel\w*|speed|angle|rect|scroll|offset|alpha|gravity|i|j|radius")
GROWING = Words(r"snake|worm|body|segments?|tail|length")  # what gets longer as the player does well
OVERCOME = Words(r"killed|kills|destroyed|defeated|slain|dodged|eliminated|passed")
MONEY = Words(r"money|gold|cash|credits|dinero|dinheiro|argent|geld|balance|funds|coins?")
NOT_EARNED = Words(  # other numbers that rise, or are shown
    r"time\w*|secs?|seconds?|minutes?|elapsed|clock|tempo|tiempo|temps|zeit|fps|miss\w*|speed|vel\w*|deaths?"
    r"|frames?|ticks?|moves?|turns?|steps?|shots?|clicks?|tries|attempts?|guesses|errors?|mistakes?|wrong"
    r"|lost|loss\w*|defeats|derrotas"
    r"|escaped|flags?|mines?|ammo|bullets?|cooldown|delay|index|idx|anim\w*|angle|cost|price|время",
    "时间|時間",
)
NOT_THE_COUNT = Words(  # words that rule a variable out, as in `score_to_win` or `level_font`
    r"hi|high\w*|top|last|old|best|record\w*|max\w*|min|prev\w*|win\w*|target|goal|need\w*|next|per|to|x|y|pos"
    r"|time\w*|countdown|cooldown|mult\w*|flash|font|rect|sound|thresh\w*|bonus|size|limit|speed|start\w*"
    r"|initial|width|height|hiscore|topscore|bestscore|maxscore|mejor|meilleur|melhor|rekord|рекорд",
    "最高",
)
OTHER_SIDE = Words(
    r"enem\w*|oppon\w*|cpu|comput\w*|boss|aliens?|monsters?|rival|ai|ia|bot|dealer|npc|inimig\w+"
    r"|ennemi\w*|gegner|zombies?|mobs?|nemic\w+"
)
OWN_SIDE = Words(r"player|user|hero|human|my|p 1|jugador|jogador|joueur|spieler")

# Endings.
OVER = Words(
    r"game ?over|end of (the )?game|game ended"
    r"|fin (del|de|du) (juego|jogo|jeu|partie|la partida)|fim d[eo] jogo|koniec gry|oyun bitti"
    r"|spiel (vorbei|beendet)|игра окончена|конец игры|гра закінчена",
    "游戏结束|遊戲結束|ゲームオーバー|게임 ?오버",
)
WON = Words(
    r"you ?(have |ve |are the )?(win|wins|won|winner|escaped|beat)|(^|the )player (wins|won)"
    r"|victor(y|ia|ious)"
    r"|(complet|clear|finish)ed (all (the )?levels|the game)|all levels (are )?(complete|clear)\w*"
    r"|congrat\w*|^winner$|^win$|game (won|clear\w*|complete\w*)|ganaste|has ganado|venceu|ganhou|vitoria"
    r"|parabens|felici\w+|gagne|victoire|gewonnen|hai vinto|wygra\w+|zwyciestwo|gratul\w+"
    r"|kazandin\w*|побед\w*|выигр\w*|перемог\w*",
    "胜利|勝利|你赢|恭喜|ゲームクリア|승리",
)
LOST = Words(
    r"you ?(re |are |have |ve |were |got )?(loo?se|lost|died?|dead|crashed|failed|caught|busted|killed|hit a)"
    r"|time ?(s|is)? (up|over)|out of (time|moves|lives)|defeat(ed)?$|^(wasted|loser)$|perdiste|has perdido"
    r"|(enemy|opponent|cpu|computer|ai|bot|dealer) (wins?|won)|perdeu|morreu|derrota|perdu|verloren|hai perso"
    r"|przegra\w+|kaybettin\w*|проигр\w*|поражение",
    "失败|失敗|你输|패배",
)
SIDE_WON = Words(r"wins|won(?! t)|winner|gana\w*|venc\w+")  # as in "Red wins"
AGAIN = Words(r"(play|try) again|to (restart|retry|replay)|^(retry|replay)$")
WIN_NAME = Words(
    r"won|win|wins|victory|congrat\w*|youwin|gamewon|ganar|gano|vitoria|victoria"
    r"|gagne|victoire|gewonnen|vittoria|wygrana|solved|game (finished|complete\w*|clear\w*)"
)
TIME_LIMIT = Words(r"time (limit|left|out|remaining)|timeout|remaining time|countdown|max time")
LOSS_NAME = Words(
    r"loo?se|lost|loss|dead|death|die[ds]?|dying|defeat|crash\w*|fail\w*|respawn|youlose"
    r"|muert[eo]|perd\w+|defaite|derrota|mort\w*"
)
INTERLUDE = Words(
    r"upgrades?|level ?up|shop|store|choose|pick|rewards?|perks?|skills?|next (level|stage|wave)"
)
TARGETS = Words(  # what a player clears away
    r"bricks?|blocks?|enem\w+|aliens?|invaders?|monsters?|zombies?|asteroids?|boss|targets?|coins?|dots?|pellets?"
    r"|foods?|gems?|cards?|tiles?|pairs?|bubbles?|ladrillos|briques|inimigos|ennemis|gegner"
)
GOAL = Words(
    r"goal|door|exit|flag|finish\w*|treasure|portal|princess|meta|trophy|destination"
    r"|end (x|y|pos\w*|point|cell)"
)
END_FLAG = Words(
    r"is|has|game|over|gameover|end|of|ended|won|lost|finished|win|victory|dead|crashed|mode|flag"
)
NEW_GAME = Words(
    r"reset\w*|restart\w*|respawn|shuffle\w*|new game|init\w*|setup|start\w*|load \w*|main|reinici\w+"
)

# Menus. The groups of `GO` are in the order in which a player would choose them.
GO = (
    Words(
        r"(1|one|single|solo) ?(player|p)?$|(vs|versus|against) (the )?(ai|cpu|computer|bot)|^(ai|computer)$"
    ),
    Words(
        r"start\w*|play|begin|new game|go|jugar|jogar|jouer|iniciar|empezar|comecar|spielen|graj|gioca|basla"
        r"|играть|начать|старт|новая игра|грати",
        "开始|開始|スタート|시작",
    ),
    Words(r"normal|medium|classic|medio|moyen"),
    Words(r"easy|facil\w*|beginner|level 1"),
    Words(r"continu\w*|next|ok|yes|skip|confirm|ready|select|choose|далее|продолжить"),
)
PRESS = Words(r"press\w*|click|tap|push|hit|presion\w+|pulsa|aperte|appuye\w*|druck\w*|нажм\w+", "按|押")
NOT_PLAY = Words(  # on buttons and in the code of keys that leave play or change a setting
    r"quit|exit|close|terminat\w+|toggle\w*|music\w*|options?|settings?|credits?|help|about"
    r"|instructions?|how to|controls|rules"
    r"|(high ?|top )scores?|leaderboard|rank\w*|(2|two) ?(players?|p)|multiplayer|pvp|online|editor|back|menu"
    r"|home|load|save|(un)?pause\w*|pausa\w*|full ?screen|screenshot|mute\w*|volume|fps|hitbox\w*|theme|undo"
    r"|hint|solve|auto ?(play|pilot)|restart|reset|salir|sair"
    r"|quitter|beenden|reinici\w+|рестарт|заново|пауза|выход|настройки",
    "退出",
)
PAUSED = Words(r"^(game )?paused?$|^pausa\w*$|^пауза$")
CHEAT = Words(
    r"cheat\w*|debug\w*|god ?mode|god|for test\w*|truc+o|trampa|triche\w*|trapaca|schummel\w*|чит", "作弊"
)


def is_cleared(test: str) -> bool:
    """Return whether a condition, such as `len(bricks) == 0`, says that the targets or an enemy are gone."""
    is_about_targets = TARGETS(test) or (OTHER_SIDE(test) and LIVES(test))
    is_empty = re.search(r"^not (len\()?[\w.]+(\.sprites\(\))?\)?$|(== 0|<= 0|< 1|== \[\])$", test)
    return is_about_targets and bool(is_empty) and not re.search(r" or |\b[xy]\b|rect|timer|cooldown", test)


def is_count(text: str) -> bool:
    """Return whether a text is the label of a number that a game shows during play."""
    return (
        any(kind(text) for kind in (SCORE, STAGE, LIVES, ACHIEVEMENT, MONEY))
        and not NOT_THE_COUNT(text)
        and len(text) < 25
    )


def is_prompt(text: str) -> bool:
    """Return whether a text on the screen asks for a press, or offers to start."""
    return PRESS(text) or any(words(text) for words in GO[1:])


@lru_cache(maxsize=5000)
def without_numbers(text: str) -> str:
    """Return a text without its numbers."""
    return re.sub(r"[\d.,]+", "", text).strip()


@lru_cache(maxsize=5000)
def outcome(text: str) -> str:
    """Return what a text announces: `lost`, `won`, `over`, `decided`, `again`, or "" for none of these.

    `decided` is for texts like "Red wins", and `again` for those like "Play again".
    """
    if re.search(r"\b(to win|if you|when you|or you|until)\b", spaced(text)):  # it tells the rules
        return ""
    kinds = {"lost": LOST, "won": WON, "over": OVER, "decided": SIDE_WON, "again": AGAIN}
    return next((kind for kind, words in kinds.items() if words(text)), "")


def outcomes(texts: Iterable[tuple[Any, ...]], usual: Container[str] = ()) -> dict[str, str]:
    """Map each text that announces an ending, with its numbers removed, to the outcome, such as `won`.

    Texts in `usual` are skipped. "Game" and "Over" count as one text when drawn one after the other.
    """
    said = [text[0] for text in texts if without_numbers(text[0]) not in usual]
    if "over" in map(str.casefold, said):
        said += [f"{first} {then}" for first, then in itertools.pairwise(said) if then.casefold() == "over"]
    found = {without_numbers(words): kind for words in said if (kind := outcome(words))}
    return {words: kind for words, kind in found.items() if words not in usual}


def last_name(expression: str) -> str:
    """Return the last name of a path such as `game.player.score`, `scores[0]` or `info['level num']`."""
    return re.findall(r"[^\W\d][\w ]*", expression)[-1].strip()
