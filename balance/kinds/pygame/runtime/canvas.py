"""Recording what a script draws, and where. For speed, no pixels are really drawn unless they are needed."""

import weakref
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any

from balance.hosts.frame import Text
from balance.kinds.pygame.runtime import gfx_shapes, pictures, pixels
from balance.kinds.pygame.runtime.meter import BLEND, COPY, RESAMPLE, Meter
from balance.kinds.pygame.runtime.pixels import LEAST_LAYER, Skipped
from balance.stand_ins import routing
from balance.stand_ins.pygame_input import pygame

Surface, Rect, ref = pygame.Surface, pygame.Rect, weakref.ref
# The call, the class of what it drew, its surface or colour (None for text), then left, top, width, height.
Drawn = tuple[str, type, Any, float, float, float, float]

SPRITES = "||sprite|1"  # the call for all that a sprite group draws
_NUMBERS = {int, float}
_LINE = pygame.draw.line
_WRITTEN = "||text|1"  # and for text that a font draws by itself
_GROUPS = ("AbstractGroup", "RenderUpdates", "LayeredUpdates", "LayeredDirty")
_DRAWS = {f"pygame.sprite.{name}.draw": name for name in _GROUPS}
_CLEAR = "pygame.sprite.AbstractGroup.clear"


def _corner(dest: Any) -> tuple[float, float]:
    """The top left of a blit's destination: a point, a rectangle in any form, or an object with `rect`."""
    try:
        x, y = dest[0], dest[1]
    except (TypeError, LookupError):
        return pygame.FRect(dest).topleft
    return (x, y) if type(x) is int or type(x) is float or not hasattr(x, "__len__") else (x[0], x[1])


def _fixed(colour: Any) -> Any:
    """Return a colour in a form that cannot change, since the game may reuse a list, array or `Color`."""
    return tuple(pygame.Color(colour)) if hasattr(colour, "__setitem__") else colour


@lru_cache(maxsize=1000)
def _rgb(colour: str | int) -> tuple[int, ...]:
    return tuple(pygame.Color(colour))[:3]


def _of_rect(surface: Any, color: Any, rect: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
    return surface, color, *(rect if type(rect) is Rect else pygame.FRect(rect))


def _of_circle(surface: Any, color: Any, center: Any, radius: float, *_: Any, **__: Any) -> tuple[Any, ...]:
    return surface, color, center[0] - radius, center[1] - radius, 2 * radius, 2 * radius


def _of_points(surface: Any, color: Any, points: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
    xs, ys = [point[0] for point in points], [point[1] for point in points]
    return surface, color, min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def _of_lines(surface: Any, color: Any, closed: bool, points: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
    return _of_points(surface, color, points)


def _of_line(surface: Any, color: Any, start_pos: Any, end_pos: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
    (x, y), (x2, y2) = start_pos, end_pos
    x, width = (x, x2 - x) if x <= x2 else (x2, x - x2)
    y, height = (y, y2 - y) if y <= y2 else (y2, y - y2)
    return surface, color, x, y, width, height


_BOUNDS: dict[Any, Callable[..., tuple[Any, ...]]] = {
    getattr(pygame.draw, name): bounds
    for bounds, names in (
        (_of_rect, ("rect", "ellipse", "arc")),
        (_of_circle, ("circle", "aacircle")),
        (_of_points, ("polygon",)),
        (_of_lines, ("lines", "aalines")),
        (_of_line, ("line", "aaline")),
    )
    for name in names
    if hasattr(pygame.draw, name)
}
_BOUNDS |= gfx_shapes.BOUNDS
_HOOKS = ["blit", "plain_blit", "unseen_blit", "blits", "fblits", "blitter"]
_HOOKS += ["fill", "shape", "unseen", "transform", "copy", "load_with_alpha", "new_surface"]
_OF_PIXELS = (pixels.reading, pixels.unbound, pixels.type_of, pixels.check_failure)


class Canvas:
    """Records what a script draws on its window. The script's drawing calls are redirected to its methods.

    A layer is a large off-screen surface that is drawn on and then shown within one frame, as when a game
    draws small and scales up. What was drawn on a layer is recorded where it ends up in the window. A layer
    that is filled and drawn anew in every frame may also be shown in the next frame.
    """

    def __init__(self, draws: bool) -> None:
        self.draws = draws
        self.screen: Any = None
        self.zero_screen: Any = None  # the class of Pygame Zero's `screen`, in a game that has one
        self.drawn: list[Drawn] = []  # in the frame under way
        self.texts: list[Text] = []
        self.was_cleared = False
        self.meter = Meter()
        self.repaints = 0  # how often a surface whose colour had been read was filled anew
        self._skipped: Any = None  # the screen, unless it is really drawn on
        self._layers: dict[Any, tuple[list[Drawn], list[Text]]] = {}
        self._unshown: set[Any] = (
            set()
        )  # the large surfaces that were filled in this frame, and not yet shown
        self._unshown_before: set[Any] = set()  # and those at the end of the last frame
        self._finished: set[Any] = (
            set()
        )  # layers on which nothing has been drawn since drawing was turned off
        # By weak reference: the text that a surface is an image of, or the texts on it with their boxes.
        self._labels: dict[Any, str | list[Text]] = {}
        self._forget_label = partial(_forget, self._labels)
        self._colours: dict[Any, tuple[int, ...]] = {}
        self._blanks: dict[tuple[int, int], Any] = {}
        self.hooks = {f"_balance_{name}": getattr(self, name) for name in _HOOKS}
        self.hooks |= {f"_balance_{hook.__name__}": hook for hook in _OF_PIXELS}
        self.table: dict[str, Any] = {path: partial(self._draw_group, name) for path, name in _DRAWS.items()}
        self.table[_CLEAR] = _clear_group

    def open(self, size: tuple[int, int]) -> Any:
        """Return the window's surface, which is black. As in pygame, it is always the same object."""
        if self.screen is None:
            self.screen = Surface(size) if self.draws else pixels.blank(size)
            self._skipped = None if self.draws else self.screen
        elif self.screen.get_size() == size:
            self.screen.fill("black")
        else:
            pixels.resize(self.screen, size)
        return self.screen

    def discard(self) -> None:
        """Free the surfaces now, without waiting for the garbage collector to find reference cycles."""
        self.screen = self.zero_screen = self._skipped = None
        self.drawn, self.texts = [], []
        for table in (self._finished, self._layers, self._labels, self._colours, self._blanks, self.hooks):
            table.clear()
        self._unshown, self._unshown_before = set(), set()

    def take_frame(self) -> tuple[list[Drawn], list[Text]]:
        """Return all that was drawn since the last call."""
        frame = self.drawn, self.texts
        self.drawn, self.texts = [], []
        for layer, (_, texts) in self._layers.items():
            if texts:  # a panel that is made once and shown later
                self.label(layer, texts)
        late = self._unshown & self._unshown_before  # a background that is made once is not among them
        self._layers = {layer: lists for layer, lists in self._layers.items() if layer in late}
        self._unshown, self._unshown_before = set(), self._unshown
        return frame

    def is_layer(self, surface: Any) -> bool:
        """Return whether showing a surface now would record what was drawn on it, rather than the surface."""
        return surface in self._layers

    def label(self, surface: Any, text: str | list[Text]) -> None:
        """Remember that a surface is an image of this text, so that blitting it is recorded as text."""
        self._labels[ref(surface, self._forget_label)] = text

    def _label_of(self, surface: Any) -> str | list[Text] | None:
        """Return the text on a surface, including any that has been drawn on it in this frame."""
        layer = self._layers.get(surface)
        return list(layer[1]) if layer and layer[1] else self._labels.get(ref(surface))

    def note(self, site: str, source: Any, box: Any) -> None:
        """Record that an image or a colour was drawn in `box` on the window, as by pygame's `Renderer`.

        `site` identifies the drawing call in the game's source.
        """
        text = self._labels.get(ref(source)) if isinstance(source, Surface) else None
        source = _fixed(source)
        self.drawn.append((site, type(None), source if text is None else None, *box))  # type: ignore[arg-type]
        if text is not None:
            self.texts += _placed(_scaled(text, source, box[2:]), *box)

    def note_text(self, target: Any, text: str, box: Iterable[float], site: str = _WRITTEN) -> None:
        """Record text that a font has drawn straight onto a surface."""
        if lists := self._lists(target):
            lists[0].append((site, type(None), None, *box))  # type: ignore[arg-type]
            lists[1].append((text, *box))  # type: ignore[arg-type]
        elif ref(target) not in self._labels:
            self.label(target, text)

    def note_clearing(self) -> None:
        """Record that the whole window has been painted over."""
        self.drawn.clear()
        self.was_cleared = True

    def colour_of(self, source: Any) -> tuple[int, ...]:
        """Return the RGB colour of `source`, which is a pygame colour or a surface to be averaged."""
        if type(source) is tuple:
            return source[:3]
        if not isinstance(source, Surface):
            return (0, 0, 0) if source is None else _rgb(source)
        if (look := self._colours.get(ref(source))) is None:
            if not all(source.get_size()):  # pygame would divide by zero, and end the process
                return (0, 0, 0)
            opaque = source
            if source.get_colorkey() or source.get_bitsize() < 32:
                opaque = source.convert_alpha()
            has_alpha = bool(opaque.get_masks()[3])  # without it, pygame would weigh every pixel by 0
            look = pygame.transform.average_color(opaque, opaque.get_rect(), has_alpha)[:3]
            self._colours[ref(source, partial(_forget, self._colours))] = look
        return look

    # The hooks. `site` names the call, `owner` is the object that it seems to draw, and `is_used` says
    # whether the script keeps the result.

    def blit(
        self, site: str, owner: Any, is_used: bool, target: Any, /, *arguments: Any, **keywords: Any
    ) -> Any:
        if target is Surface and arguments and not _overrides(arguments[0], "blit"):
            return self.blit(site, owner, is_used, *arguments, **keywords)
        if not isinstance(target, Surface):
            return target.blit(*arguments, **keywords)
        self._record_blit(site, type(owner), target, *arguments, **keywords)
        if type(target) is Skipped and not is_used:
            return None
        return self._counted(target.blit(*arguments, **keywords), BLEND)

    def _counted(self, changed: Any, cost: int = COPY) -> Any:
        """Count the pixels of the rectangle that a drawing call returned, and return it."""
        if type(changed) is Rect:  # a game's own kind of surface may return anything
            self.meter.pixels += cost * changed.w * changed.h
        return changed

    def plain_blit(
        self, site: str, owner: Any, target: Any, source: Any, dest: Any, this: Any = None
    ) -> None:
        """Record a `blit(source, dest)` whose result is unused: the fast path for the commonest call.

        `this` is the `self` of the method that made the call.
        """
        if type(target) is self.zero_screen:
            site, owner, target, source = target.resolve_blit(site, this, source)
        if target is self.screen:
            drawn, texts = self.drawn, self.texts
        elif isinstance(target, Surface) and target in self._layers:
            drawn, texts = self._layers[target]
        else:
            return self.blit(site, owner, False, target, source, dest)
        if source in self._layers or type(source) is Skipped:
            return self.blit(site, owner, False, target, source, dest)
        if type(dest) is tuple and len(dest) == 2 and type(dest[0]) in _NUMBERS:
            x, y = dest
        else:
            x, y = dest.topleft if type(dest) is Rect else _corner(dest)
        width, height = source.get_size()
        if ref(source) in self._labels:
            texts += _placed(self._labels[ref(source)], x, y, width, height)
            drawn.append((site, type(owner), None, x, y, width, height))
        else:
            drawn.append((site, type(owner), source, x, y, width, height))
        if type(target) is not Skipped:
            self._counted(target.blit(source, dest), BLEND)
        return None

    def unseen_blit(
        self, site: str, owner: Any, target: Any, source: Any, dest: Any, this: Any = None
    ) -> None:
        """Handle a blit of an object that the agent does not observe, recording it only if it is text."""
        if target is not self.screen or self._layers or ref(source) in self._labels:
            self.plain_blit(site, owner, target, source, dest, this)
        elif self.draws:
            target.blit(source, dest)

    def _record_blit(
        self,
        site: str,
        kind: type,
        target: Any,
        source: Any,
        dest: Any = (0, 0),
        area: Any = None,
        *_: Any,
        **__: Any,
    ) -> None:
        if type(source) is Skipped:
            pixels.spoil(target)
        x, y = _corner(dest)
        width, height = source.get_size() if area is None else Rect(area).size
        text = self._labels.get(ref(source))
        lists = (self.drawn, self.texts) if target is self.screen else self._lists(target)
        if lists is None:
            if (text := self._label_of(source)) is not None and ref(target) not in self._labels:
                shown = _placed(text, x, y, width, height, area)
                if shown:
                    self.label(target, shown if shown[1:] else shown[0][0])
        elif source in self._layers and source is not target:
            x, y = (x, y) if area is None else (x - Rect(area).x, y - Rect(area).y)
            self._splice(lists, self._layers[source], x, y, 1, 1)
            self._unshown.discard(source)
            if target is self._skipped and 4 * width * height >= 3 * target.get_width() * target.get_height():
                self._note_skipping(source)
            self.was_cleared = self.was_cleared or target is self.screen
        elif text is None:
            lists[0].append((site, kind, source, x, y, width, height))
        else:
            lists[0].append((site, kind, None, x, y, width, height))
            lists[1].extend(_placed(text, x, y, width, height, area))

    def _note_skipping(self, layer: Any) -> None:
        """Skip all further drawing on a layer. Until there is some, its pixels are still real."""
        if type(layer) is pixels.Watched:
            self._finished.add(layer)
        pixels.skip(layer)

    def has_pixels(self, surface: Any) -> bool:
        """Return whether all that the game has drawn on a surface is really there."""
        return type(surface) is not Skipped or surface in self._finished

    def _lists(self, target: Any) -> tuple[list[Drawn], list[Text]] | None:
        if target is self.screen:
            return self.drawn, self.texts
        self._finished.discard(target)
        if target not in self._layers and target.get_width() * target.get_height() < LEAST_LAYER:
            return None
        return self._layers.setdefault(target, ([], []))

    @staticmethod
    def _splice(into: Any, layer: Any, left: float, top: float, across: float, down: float) -> None:
        into[0].extend(
            [
                (site, kind, source, left + x * across, top + y * down, w * across, h * down)
                for site, kind, source, x, y, w, h in layer[0]
            ]
        )
        into[1].extend(
            [(text, left + x * across, top + y * down, w * across, h * down) for text, x, y, w, h in layer[1]]
        )

    def blits(
        self, site: str, owner: Any, is_used: bool, target: Any, /, blit_sequence: Any, doreturn: Any = True
    ) -> Any:
        changed = [self.blit(site, owner, is_used, target, *item) for item in blit_sequence]
        return changed if doreturn else None

    def fblits(
        self, site: str, owner: Any, is_used: bool, target: Any, /, blit_sequence: Any, special_flags: int = 0
    ) -> None:
        for source, dest in blit_sequence:
            self.blit(site, owner, False, target, source, dest, None, special_flags)

    def blitter(self, site: str, target: Any) -> Any:
        return partial(self.blit, site, None, True, target) if isinstance(target, Surface) else target.blit

    def fill(
        self, site: str, owner: Any, is_used: bool, target: Any, /, *arguments: Any, **keywords: Any
    ) -> Any:
        if target is Surface and arguments and not _overrides(arguments[0], "fill"):
            return self.fill(site, owner, is_used, *arguments, **keywords)
        if not isinstance(target, Surface):
            return target.fill(*arguments, **keywords)
        area = arguments[1] if len(arguments) > 1 else keywords.get("rect")
        if area is not None and (lists := self._lists(target)):
            colour = _fixed(arguments[0]) if arguments else None
            lists[0].append((site, type(owner), colour, *pygame.FRect(area)))  # type: ignore[arg-type]
        elif target is self.screen and len(arguments) + len(keywords) == 1:
            self.note_clearing()
        elif target is not self.screen:
            self.repaints += self._colours.pop(ref(target), None) is not None
            self._finished.discard(target)
            if not (any(arguments[2:]) or keywords.get("special_flags")):  # which only tint what is there
                self._labels.pop(ref(target), None)
                self._layers.pop(target, None)
                if target.get_width() * target.get_height() >= LEAST_LAYER:
                    self._unshown.add(target)
        if type(target) is Skipped and not is_used:
            return None
        return self._counted(target.fill(*arguments, **keywords))

    def shape(
        self, site: str, owner: Any, is_used: bool, function: Any, /, *arguments: Any, **keywords: Any
    ) -> Any:
        if function is _LINE and len(arguments) > 3 and arguments[0] is self._skipped and not is_used:
            # Grids and mazes are hundreds of lines a frame, so these take no further call.
            colour, (x, y), (x2, y2) = arguments[1:4]
            if x <= x2 and y <= y2 and (type(colour) is tuple or type(colour) is str):
                return self.drawn.append((site, type(owner), colour, x, y, x2 - x, y2 - y))
        if bounds := _BOUNDS.get(function):
            target, colour, x, y, width, height = (
                bounds(*arguments, **keywords) if keywords else bounds(*arguments)
            )
            if type(colour) is not tuple and type(colour) is not str:
                colour = _fixed(colour)
            if target is self.screen:
                self.drawn.append((site, type(owner), colour, x, y, width, height))
            elif lists := self._lists(target):
                lists[0].append((site, type(owner), colour, x, y, width, height))
            if not is_used and type(target) is Skipped:
                return None
        return function(*arguments, **keywords)

    def unseen(self, function: Any, /, *arguments: Any, **keywords: Any) -> None:
        if not (arguments and arguments[0] is self._skipped):
            function(*arguments, **keywords)

    def transform(self, function: Any, source: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(source, Surface):
            return function(source, *arguments, **keywords)
        if layer := self._layers.get(source) if self._layers else None:
            self._unshown.discard(source)
        if layer and function in (pygame.transform.scale, pygame.transform.smoothscale) and arguments:
            return self._scale_layer(function, source, *arguments, **keywords)
        result = pixels.transform(function, source, *arguments, **keywords)
        self.meter.add(result, RESAMPLE)
        if layer and "scale" in function.__name__:
            self._splice(self._lists(result) or ([], []), layer, 0, 0, *_ratios(result, source))
        elif (text := self._labels.get(ref(source))) is not None:
            self.label(result, _scaled(text, source, result.get_size()))
        return result

    def _scale_layer(self, function: Any, source: Any, size: Any, dest_surface: Any = None) -> Any:
        size, layer = (int(size[0]), int(size[1])), self._layers[source]
        self.was_cleared = self.was_cleared or dest_surface is self.screen
        fills_window = self._skipped is not None and size == self._skipped.get_size()
        if fills_window and self._filled_window_before(source):
            if dest_surface is None and size not in self._blanks:
                self._blanks[size] = pixels.blank(size)
            result = self._blanks[size] if dest_surface is None else dest_surface
            pixels.spoil(result)
            self._layers.pop(result, None)
        else:
            into = [] if dest_surface is None else [dest_surface]
            result = pixels.transform(function, source, size, *into)
            self.meter.add(result, RESAMPLE)
        self._splice(self._lists(result) or ([], []), layer, 0, 0, *_ratios(result, source))
        return result

    def _filled_window_before(self, layer: Any) -> bool:
        """Turn off real drawing on a surface that fills the window. Return whether it was already off."""
        is_known = type(layer) is Skipped
        pixels.skip(layer)
        return is_known

    def copy(self, source: Any, method: str) -> Any:
        result = getattr(source, method)()
        if isinstance(source, Surface):
            self.meter.add(source, COPY if method == "copy" else BLEND)
            if (text := self._label_of(source)) is not None:
                self.label(result, text)
        return result

    def load_with_alpha(self, load: Any, file: Any) -> Any:
        """Replace `load(file).convert_alpha()`, in which the game never holds the unconverted picture."""
        picture = pictures.with_alpha(load, file)
        return self.copy(load(file), "convert_alpha") if picture is None else picture

    def new_surface(self, make: Any, /, *arguments: Any, **keywords: Any) -> Any:
        surface = (
            make(*arguments, **keywords) if self.draws else pixels.new_surface(make, *arguments, **keywords)
        )
        self.meter.add(surface)
        return surface

    def _draw_group(self, name: str, group: Any, surface: Any, *arguments: Any, **keywords: Any) -> Any:
        """Replace a sprite group's `draw`: record each sprite, and really draw only if pixels are needed."""
        sprites: Iterable[Any] = group.sprites()
        if name == "LayeredDirty":
            sprites = [sprite for sprite in sprites if sprite.visible]
        is_plain, labels, drawn = surface is self.screen and not self._layers, self._labels, self.drawn
        for sprite in sprites if isinstance(surface, Surface) else ():
            image, rect = sprite.image, sprite.rect
            if is_plain and type(rect) is Rect and ref(image) not in labels:
                width, height = image.get_size()
                drawn.append((SPRITES, type(sprite), image, rect.x, rect.y, width, height))
            else:
                self._record_blit(SPRITES, type(sprite), surface, image, rect)
        self.was_cleared = self.was_cleared or name != "AbstractGroup"  # these erase what has moved
        if type(surface) is not Skipped:
            for sprite in sprites:
                self.meter.add(sprite.image, BLEND)
            return routing.real[f"pygame.sprite.{name}.draw"](group, surface, *arguments, **keywords)
        group.lostsprites = []
        return []


def _clear_group(group: Any, surface: Any, bgd: Any) -> None:
    if callable(bgd) or type(surface) is not Skipped:
        routing.real[_CLEAR](group, surface, bgd)


def _placed(
    label: str | list[Text], left: float, top: float, width: float, height: float, area: Any = None
) -> list[Text]:
    """Return the texts that show, with their boxes, when a surface or an `area` of it is drawn in a box."""
    if isinstance(label, str):
        return [(label, left, top, width, height)]
    across, down = (0, 0) if area is None else Rect(area).topleft
    return [
        (text, left + x - across, top + y - down, w, h)
        for text, x, y, w, h in label
        if -w < x - across < width and -h < y - down < height
    ]


def _scaled(label: str | list[Text], source: Any, size: Any) -> str | list[Text]:
    """Return the texts on a surface, with their boxes as they are once it is scaled to `size`."""
    if isinstance(label, str):
        return label
    across, down = size[0] / source.get_width(), size[1] / source.get_height()
    return [(text, x * across, y * down, w * across, h * down) for text, x, y, w, h in label]


def _overrides(surface: Any, method: str) -> bool:
    """Return whether a surface's class is the game's own `Surface` subclass that overrides `method`."""
    return getattr(pixels.type_of(surface), method, None) is not getattr(Surface, method)


def _forget(table: dict[Any, Any], reference: Any) -> None:
    table.pop(reference, None)


def _ratios(scaled: Any, source: Any) -> tuple[float, float]:
    return scaled.get_width() / source.get_width(), scaled.get_height() / source.get_height()


def install() -> None:
    """Patch pygame's sprite groups so that what they draw is recorded for the script that is running."""
    routing.route_methods([*_DRAWS, _CLEAR])
