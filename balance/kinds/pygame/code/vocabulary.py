"""What the words in a game's names suggest that a number is for, such as a speed or a colour."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")


@lru_cache(maxsize=20_000)
def words_of(name: str) -> str:
    """Return a name's words in lower case, with spaces between: `Ship.maxHP` gives `ship max hp`."""
    return " ".join(_WORD.findall(name)).casefold()


class Topic:
    """A set of words on one subject. `name in topic` says whether a name has one of them."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern)

    def __contains__(self, name: str) -> bool:
        return bool(self._pattern.search(words_of(name)))


# Long words may be anywhere in a name, since constants are often run together, as in MAXSPEED.
MOTION = Topic(
    r"speed|\bspd|veloc|(?<!le)(?<!tra)vel[xys]?\b|\bv[xy]\b|\bacc\b|accel|grav|jump|flap|thrust|friction|\bd[xy]s?\b"
    r"|[xy] ?change|change ?[xy]\b|impulse|boost"
)
TIMING = Topic(
    r"interval|freq|spawn|cool ?down|\bcd\b|reload|delay|(?<!gene)(?<!pi)(?<!\bc)(?<!ite)rate\b|period"
    r"|duration|time ?(limit|left|out)"
)
STAKES = Topic(
    r"\blives|lives\b|\blife\b|health|hp\b|damage|\bdmg|fuel|ammo|gap|odds|chance|\bprob|difficult|shield"
    r"|cost|price|resource|money|gold|cash|reward|energy|stamina|armou?r|hearts"
)
AMOUNTS = Topic(
    r"\bnum|count\b|\bno$|number|amount|\bmax|\bmin|limit|range|radius|power|force|strength|spacing|time"
    r"|rows|cols|columns|goal|target|\bwin ?(size|score)|threshold|increment|increase|\bstep"
    r"|\binit|\bstart(ing)?\b"
)
POINTS = Topic(r"score|points|\bxp\b|\bexp\b|coins|kills|level|\blvl|wave|stage")
OPPONENTS = Topic(
    r"enem|obstacle|monster|\bmobs?\b|alien|invader|zombie|ghost|boss|baddie|asteroid|meteor|rock(?!et)|pipe"
    r"|opponent|computer|\bcpu\b|\bai\b|hazard|spawn|bomb|\bball"
)
CLOCKS = Topic(r"time|tick|\bnow\b|elapsed|frames?\b|counter|clock|cool ?down|\blast\b|\bage\b|seconds")
SIZES = Topic(r"width|height|size|\b[wh]$|scale|length")
POSITIONS = Topic(
    r"\b[xy]\b|\b[xy]?pos[xy]?\b|position|rects?\b|cent(er|re)|\b(mid|top|bottom)?(left|right|top|bottom)$"
    r"|coord|location|scroll|(player|enemy|ball|mouse|start|camera)[xy]$"
)
LOOKS = Topic(
    r"colou?r|font|\btexts?\b|\btxt|volume|sound|\bsfx|music|audio|alpha|opacity|margin|padding|anim(?!al)"
    r"|\bimg|image|icon|idx|index|grass|\bstars?\b|starfield|particle|spark|explosion|cloud|background|\bbg"
    r"|menu|button|\bbtn|title|\bhud|\bui\b|label|shake|fade|blink|flash|shadow|glow|trail|smoke|\bleaf"
    r"|\bdraw|render|blit|display|sheet|\bfx\b|transition|parallax|cursor|message|\bmsg|\bbar\b|logo"
    r"|debug|cheat"
)
LAYOUT = Topic(r"screen|window|canvas|\bwin ?(width|height)|^(width|height|[wh])$|tile|camera|offset|border")
PLAYER = Topic(r"player|hero|ship|paddle")
ANGLES = Topic(r"angle|\brot|degree|radian")
STATES = Topic(r"dir|sign|heading|facing|state|mode|\bid\b|type|level|flag|\b[ij]$")


def is_of_rules(name: str) -> bool:
    """Return whether a name is of a kind that nearly always affects difficulty, such as a speed or lives."""
    return name in MOTION or name in TIMING or name in STAKES


def is_vector(name: str) -> bool:
    """Return whether a name is that of a position or a velocity, whose items are then its x and y."""
    return bool(
        re.search(r"pos|vel|vec|cent|scroll|movement|\b(mid)?(top|bottom|left|right)", words_of(name))
    )
