"""Works facts out with Pygame Zero. Run plainly, it prints them; on the host, they are a variable."""
import itertools, json, sys
import pgzrun
from pgzero import animation, ptext

facts = {}
NAMES = "x y left top right bottom centerx centery width height".split()
POINTS = "topleft midtop topright midleft center midright bottomleft midbottom bottomright size".split()
BOXES = [(0, 0, 10, 10), (2.5, 3, 4, 5.5), (10, 0, 5, 5), (-4, 8, 30, 3)]

for number, (one, other) in enumerate(itertools.product(BOXES, BOXES)):
    rect = ZRect(one)
    found = [tuple(getattr(rect, name)(other)) for name in ("clamp", "clip", "union", "fit")]
    found += [rect.contains(other), rect.colliderect(Rect(other)), rect.collidepoint(other[:2]), rect == other]
    found += [rect.collidelist(BOXES[1:]), rect.collidelistall(BOXES), tuple(rect.inflate(3, 1).move(1, 2))]
    rect.clamp_ip(other[:2], other[2:])
    facts[f"rect {number}"] = [*found, tuple(rect)]

for anchor in (None, ("left", "bottom"), (3, 4)):
    actor, found = Actor("ship", (50, 60), anchor), []
    changes = [(name, 17.5) for name in NAMES] + [(name, (31, 7)) for name in POINTS]
    for name, value in [*changes, ("image", "rock_big2"), ("angle", 30), ("pos", (5, 6)), ("image", "ship")]:
        setattr(actor, name, value)
        found.append([getattr(actor, name) for name in (*NAMES, *POINTS, "pos")])
    other = Actor("rock_big2", midbottom=(9, 20))
    facts[f"actor {anchor}"] = [*found, actor.angle_to(other), actor.distance_to((0, 0)), actor.colliderect(other)]

calls, movers = [], {name: Actor("ship") for name in sorted(animation.TWEEN_FUNCTIONS)}
def often(): calls.append(("often", frame))
def once(): calls.append(("once", frame))
def finished(): calls.append(("finished", frame))
def broken(): calls.append(("broken", frame)); raise ValueError
clock.schedule_interval(often, 0.1); clock.schedule_interval(broken, 0.05); clock.schedule(once, 0.3)
clock.schedule(lambda: calls.append("never, since nothing else holds it"), 0.1)
for name, mover in movers.items():
    animate(mover, name, 0.5, finished, pos=(100, 40))
for frame in range(50):
    if frame == 5: clock.schedule_unique(once, 0.4)
    if frame == 20: animate(movers["linear"], duration=0.1, pos=(0, 0))
    clock.tick(0.016)
    facts[f"frame {frame}"] = [mover.pos for mover in movers.values()]
facts["calls"] = calls
facts["keys"] = [keys.SPACE, keys.K_1, keys.KP0, keymods.SHIFT, mouse.RIGHT, keyboard.K_1, keyboard[keys.A]]

TEXTS = [dict(topleft=(5, 6)), dict(center=(90, 50), fontsize=41), dict(right=150, centery=20, bold=True)]
def draw():
    for place in TEXTS:
        screen.draw.text("Score: 12", **place)
    screen.draw.textbox("Play", Rect(10, 20, 120, 50))
    screen.draw.text("one two three", (0, 0), width=70)

if "real" in sys.argv:
    drawn = [ptext.draw("Score: 12", **place) for place in TEXTS] + [ptext.drawbox("Play", (10, 20, 120, 50))]
    facts["boxes"] = [(*pos, *picture.get_size()) for picture, pos in drawn]
    facts["lines"] = ptext.wrap("one two three", width=70)
    print(json.dumps(facts))
else:
    facts = json.dumps(facts)
    pgzrun.go()
