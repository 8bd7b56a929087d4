"""Small uses of pygame and Python, whose results are to be the same on the real thing and on the host.

Run as `probes.py NAME real|host`, in a folder of its own. The result is left in `result`.
"""

import _thread
import asyncio
import atexit
import io
import json
import multiprocessing
import os
import queue
import random
import secrets
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
import wave
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pygame
import pygame.freetype
import pygame.midi
from pygame import display, event, key, mixer, mouse
from pygame._sdl2 import video
from pygame.mixer import music

IS_REAL = sys.argv[2:] == ["real"]
DATA = Path(pygame.__file__).parent / "examples" / "data"
SIZE = 320, 240
USER = pygame.USEREVENT
X_KEYS = {pygame.K_a: "a", pygame.K_1: "1", pygame.K_RIGHT: "Right", pygame.K_SPACE: "space"}
X_KEYS |= {pygame.K_LSHIFT: "Shift_L", pygame.K_LCTRL: "Control_L"}
held, motion = (), None  # the host's player reads these


def ms(value):
    """A time, which is compared loosely."""
    return {"ms": value}


def since(began):
    return ms(1000 * (time.perf_counter() - began))


def lasts(is_going):
    began = time.perf_counter()
    while is_going():
        pygame.time.wait(2)
    return since(began)


def attempt(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__


def start():
    pygame.init()
    screen = display.set_mode(SIZE)
    event.clear()
    return screen


def posted():
    return [(found.type - USER, found.dict) for found in event.get() if found.type >= USER]


def digest(surface):
    return surface.get_size(), zlib.crc32(pygame.image.tobytes(surface, "RGB"))


def tune(milliseconds, name=None):
    name = name or f"{milliseconds}.wav"
    with wave.open(name, "w") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes(struct.pack("<hh", 7, -7) * (441 * milliseconds // 10))
    return name


def xdotool(*words):
    subprocess.run(["xdotool", *map(str, words)], check=True)


def sit_down():
    """Open a window that has the keyboard, with the mouse at (50, 50)."""
    start()
    if IS_REAL:
        xdotool("windowfocus", "--sync", display.get_wm_info()["window"], "mousemove", 50, 50)
    else:
        mouse.set_pos(50, 50)
    act()
    event.clear()
    mouse.get_rel()


def act(*down, move=None):
    """Have the player hold just these keys and buttons, after moving the mouse by so much."""
    global held, motion
    words = ["mousemove_relative", "--", *move] if move else []
    for codes, way in ((sorted({*held} - {*down}), "up"), ([c for c in down if c not in held], "down")):
        for code in codes:
            words += [f"key{way}", X_KEYS[code]] if code in X_KEYS else [f"mouse{way}", code]
    event.pump()
    held, motion = down, move
    display.flip()
    if IS_REAL and words:
        xdotool(*words)
    pygame.time.wait(40)


def input_events(*fields):
    kinds = pygame.KEYDOWN, pygame.KEYUP, pygame.TEXTINPUT
    kinds += pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP
    return [
        (event.event_name(found.type), *(found.dict.get(field) for field in fields))
        for found in event.get()
        if found.type in kinds
    ]


# Each probe yields what a game could act on. Those named `played_` need a display and a player.


def played_keyboard():
    sit_down()
    yield key.get_focused(), mouse.get_focused()
    a, shift = pygame.K_a, pygame.K_LSHIFT
    for down in (
        (a,),
        (),
        (shift, a),
        (shift, pygame.K_1),
        (),
        (pygame.K_LCTRL, a),
        (),
        (pygame.K_SPACE,),
        (),
    ):
        act(*down)
        yield [found for found in input_events("key", "mod", "scancode", "text") if found[0] != "TextInput"]
        yield key.get_pressed()[a], key.get_just_pressed()[a], key.get_just_released()[a], key.get_mods()
        event.pump()
        yield key.get_pressed()[a], key.get_just_pressed()[a], key.get_just_released()[a]
    for switch in (key.stop_text_input, key.start_text_input):
        switch()
        for down in ((a,), (), (shift, a), (), (pygame.K_LCTRL, a), ()):
            act(*down)
            yield [found for found in input_events("unicode", "text") if found[0] != "KeyUp"]
    key.set_mods(pygame.KMOD_CAPS)
    yield key.get_mods(), len(key.get_pressed())


def played_key_repeat():
    sit_down()
    yield key.get_repeat(), attempt(key.set_repeat, -1)
    key.set_repeat(20)
    yield key.get_repeat()
    key.set_repeat(100, 10)
    act(pygame.K_RIGHT)
    event.pump()
    pygame.time.wait(200)
    event.clear()
    pygame.time.wait(200)
    yield ms(10 * len(event.get(pygame.KEYDOWN)))
    act(pygame.K_RIGHT, pygame.K_SPACE)
    event.clear()
    pygame.time.wait(150)
    yield sorted({found.key for found in event.get(pygame.KEYDOWN)})
    act(pygame.K_RIGHT)
    event.clear()
    pygame.time.wait(150)
    yield event.peek(pygame.KEYDOWN)
    act()


def played_mouse():
    sit_down()
    for down, move in (((), (30, 5)), ((1,), None), ((1, 3), (-4, 0)), ((), None)):
        act(*down, move=move)
        yield input_events("pos", "rel", "button", "buttons")
        yield mouse.get_pos(), mouse.get_rel(), mouse.get_rel(), mouse.get_pressed(), mouse.get_pressed(5)
        yield mouse.get_just_pressed(), mouse.get_just_released()
    for _ in range(2):  # as a game does that turns by the mouse's distance from the middle
        mouse.set_pos(160, 120)
        act()
        yield [found for found in input_events("rel") if found[1] != (0, 0)], mouse.get_pos(), mouse.get_rel()
        act(move=(7, 0))
        yield input_events("pos", "rel"), mouse.get_pos(), mouse.get_rel()


def played_relative_mouse():
    sit_down()
    mouse.set_cursor(pygame.SYSTEM_CURSOR_HAND)

    def modes():
        act()
        event.clear()
        mouse.get_rel()
        return mouse.get_visible(), event.get_grab(), mouse.get_relative_mode()

    def turn():
        for _ in range(3):
            act(move=(150, 0))
            yield sum(found.rel[0] for found in event.get(pygame.MOUSEMOTION)), mouse.get_rel()
        yield mouse.get_pos()[0]

    yield modes(), mouse.set_visible(False), modes()
    event.set_grab(True)
    yield modes()
    yield from turn()
    yield mouse.set_visible(True), modes()
    event.set_grab(False)
    mouse.set_relative_mode(True)
    yield modes()
    yield from turn()
    yield mouse.set_visible(False), modes()


def events():
    start()
    first, second = event.custom_type(), event.custom_type()
    yield first - USER, second - USER, event.poll().type, event.peek()

    def post(*numbers):
        return [event.post(event.Event(USER + number, n=at)) for at, number in enumerate(numbers)]

    post(1, 2, 1, 3)
    yield event.peek(USER + 2), event.peek([USER + 4]), [found.n for found in event.get([USER + 2, USER + 1])]
    yield event.wait().n, post(1, 2, 3), [found.n for found in event.get(exclude=USER + 2)], event.poll().n
    post(1, 2)
    event.clear(USER + 1)
    yield posted(), post(1, 2)
    event.set_blocked(USER + 1)
    yield post(1), event.get_blocked(USER + 1), event.get_blocked([USER + 2]), posted()
    event.set_blocked(None)
    event.set_allowed([USER + 3])
    yield post(2, 3), posted()
    event.set_allowed(None)
    yield all(post(*[1] * 3000)), len(event.get(USER + 1, pump=False))
    event.post(event.Event(pygame.KEYDOWN, key=pygame.K_a))
    yield event.get()[0].key, key.get_pressed()[pygame.K_a]
    began = time.perf_counter()
    yield event.wait(100).type, since(began)


def timers():
    start()
    pygame.time.set_timer(USER + 1, 100)
    pygame.time.set_timer(event.Event(USER + 2, n=5), 70, loops=2)
    began = pygame.time.get_ticks()
    yield ms(pygame.time.wait(150)), ms(pygame.time.delay(100)), pygame.time.wait(-5), posted()
    yield event.wait().type - USER, ms(pygame.time.get_ticks() - began)
    pygame.time.set_timer(USER + 1, 0)
    pygame.time.set_timer(USER + 3, 50)
    pygame.quit()
    start()
    pygame.time.wait(120)
    yield posted()
    pygame.time.set_timer(USER + 1, 5)
    began = time.perf_counter()
    for _ in range(20):
        event.wait()
        display.flip()
    yield since(began)


def clock():
    start()
    for rate in (60, 144, 50):
        timer, rates, lengths = pygame.time.Clock(), [], []
        for _ in range(11):
            rates.append(timer.get_fps())
            lengths.append(timer.tick_busy_loop(rate))
        yield min(lengths), rates, ms(1000 / timer.get_fps())
    timer = pygame.Clock()
    pygame.time.wait(60)
    yield ms(timer.tick(5)), ms(timer.get_time()), ms(timer.get_rawtime())
    pygame.time.wait(100)
    yield ms(timer.tick()), ms(timer.get_rawtime())


def flips():
    screen, timer = start(), pygame.Clock()
    for between in (lambda: None, key.get_pressed, event.pump):
        for number in range(7):
            if number == 2:
                began = time.perf_counter()
            event.pump()
            for x in range(20):
                between()
                display.update(screen.fill("red", (x, 0, 1, 1)))
            display.flip()
            timer.tick(25)
        yield since(began)


def python_clocks():
    start()
    names = ("time", "monotonic", "perf_counter")
    clocks = [getattr(time, name + unit) for unit in ("", "_ns") for name in names]
    before = [read() for read in clocks]
    time.sleep(0.1)
    for read, began, scale in zip(clocks, before, [1000] * 3 + [1e-6] * 3, strict=True):
        yield type(began).__name__, ms((read() - began) * scale)
    for name in ("process_time", "process_time_ns", "thread_time", "thread_time_ns"):
        yield type(getattr(time, name)()).__name__
    now = time.time()
    yield time.localtime() == time.localtime(now), time.gmtime() == time.gmtime(now)
    yield time.ctime() == time.ctime(now), time.strftime("%c") == time.strftime("%c", time.localtime(now))
    yield attempt(time.sleep, -1), len(os.urandom(5)), len(random.SystemRandom().randbytes(3))
    yield len(secrets.token_hex(2)), secrets.randbelow(1)


def asyncio_loops():
    start()

    async def later(seconds, order):
        await asyncio.sleep(seconds)
        order.append(seconds)

    async def main():
        order = []
        await asyncio.gather(later(0.1, order), later(0.05, order), asyncio.to_thread(time.sleep, 0.15))
        return order, asyncio.get_event_loop() is asyncio.get_running_loop()

    for run in (asyncio.run, asyncio.new_event_loop().run_until_complete):
        began = time.perf_counter()
        yield run(main()), since(began)


def threads():
    start()
    began, log, stop = time.perf_counter(), [], threading.Event()
    own = threading.local()
    own.name = "main"

    def spawner():
        log.append((threading.current_thread().name, hasattr(own, "name"), threading.get_ident() == main))
        while not stop.wait(0.1):
            event.post(event.Event(USER + 1))

    main = threading.get_ident()
    thread = threading.Thread(target=spawner, name="spawner", daemon=True)
    yield thread.is_alive(), attempt(thread.join)
    thread.start()
    timers = [threading.Timer(seconds, lambda: log.append(since(began))) for seconds in (0.15, 0.2)]
    for timer in timers:
        timer.start()
    timers[1].cancel()
    thread.join(0.25)
    yield thread.is_alive(), threading.active_count(), len(threading.enumerate()), attempt(thread.start)
    stop.set()
    thread.join()
    yield log, posted(), since(began), thread.is_alive()
    _thread.start_new_thread(lambda: (pygame.time.wait(50), log.clear(), 1 / 0), ())
    while log:
        pass
    yield since(began)


def queues_and_locks():
    start()
    began, items, lock = time.perf_counter(), queue.Queue(1), threading.RLock()

    def producer():
        with lock, lock:
            time.sleep(0.1)
        for number in range(3):
            items.put(number)

    threading.Thread(target=producer).start()
    yield attempt(items.get, timeout=0.05), lock.acquire(blocking=False), since(began)
    with lock:
        yield since(began), [items.get() for _ in range(3)]
    yield threading.Semaphore(0).acquire(timeout=0.05), since(began)
    simple = queue.SimpleQueue()
    simple.put(1), simple.put_nowait(2)
    yield simple.qsize(), simple.get(), simple.get_nowait(), simple.empty()
    condition = threading.Condition()

    def notifier():
        time.sleep(0.02)
        with condition:
            condition.notify()
            time.sleep(0.1)

    with condition:
        threading.Thread(target=notifier).start()
        yield condition.wait(), since(began)
    with ThreadPoolExecutor(2) as pool:
        yield list(pool.map(time.sleep, [0.05] * 4)), since(began)


def sounds():
    yield mixer.get_init(), mixer.get_busy()
    start()
    yield mixer.get_init(), mixer.get_driver(), mixer.get_num_channels()
    yield pygame.Sound is mixer.Sound is mixer.SoundType, pygame.Channel is mixer.Channel is mixer.ChannelType
    for name in ("house_lo.ogg", "house_lo.mp3", "boom.wav"):
        yield mixer.Sound(DATA / name).get_length()
    yield mixer.Sound(file=io.BytesIO((DATA / "boom.wav").read_bytes())).get_length()
    for length in (100, 300):
        sound = mixer.Sound(tune(length, "same.wav"))
        yield sound.get_length(), zlib.crc32(sound.get_raw()), pygame.sndarray.array(sound).shape
    for volume in (0.3, -1, 5, 0.5):
        sound.set_volume(volume)
        yield sound.get_volume(), sound.copy().get_volume()
    mixer.quit()
    yield mixer.get_init()
    mixer.pre_init(22050, 8, 1)
    mixer.init(size=-16, allowedchanges=0)
    yield mixer.get_init(), mixer.Sound(buffer=bytes(4410)).get_length(), mixer.Sound(bytes(882)).get_length()
    made = pygame.sndarray.make_sound(np.arange(2205, dtype=np.int16))
    yield made.get_length(), pygame.sndarray.samples(made)[:3].tolist()
    yield attempt(pygame.sndarray.make_sound, np.zeros((9, 2), np.int16))
    yield mixer.set_soundfont(None), isinstance(mixer.get_soundfont(), str | None)


def channels():
    start()
    short, long = mixer.Sound(tune(100)), mixer.Sound(tune(2000))
    mixer.set_num_channels(3)
    yield mixer.set_reserved(1), attempt(mixer.Channel, 3), mixer.find_channel().id
    first = long.play()
    pygame.time.wait(20)
    yield first.id, long.play().id, long.play(), long.get_num_channels(), first.get_sound() is long
    mixer.Channel(0).play(short)
    yield mixer.find_channel(), mixer.find_channel(True).id, mixer.get_busy()
    long.stop()
    yield first.get_busy(), first.get_sound(), lasts(mixer.get_busy)
    for volume in ((0.5,), (0.2, 0.4), (2,)):
        first.set_volume(*volume)
        yield first.get_volume()
    first.set_source_location(10, 10)
    for options in ({"loops": 1}, {"loops": -1, "maxtime": 150}, {"fade_ms": 50}):
        yield lasts(short.play(**options).get_busy)
    channel = short.play()
    began = time.perf_counter()
    while channel.get_busy():
        pass
    yield since(began)


def channel_ends():
    start()
    short, long = mixer.Sound(tune(100)), mixer.Sound(tune(2000))
    channel = mixer.Channel(2)
    channel.set_endevent(USER + 1)
    channel.queue(short)
    channel.queue(short)
    yield channel.get_endevent() - USER, channel.get_queue() is short, lasts(channel.get_busy), posted()
    for cut in (channel.stop, mixer.stop, lambda: channel.play(short)):
        channel.play(long)
        channel.queue(short)
        cut()
        yield channel.get_sound() is short, channel.get_queue(), posted(), lasts(channel.get_busy), posted()
    for fade in (channel.fadeout, long.fadeout, mixer.fadeout):
        channel.play(long)
        fade(80)
        fade(10)
        yield lasts(channel.get_busy), posted(), channel.get_volume()
    for owner in (channel, mixer):
        channel.play(short)
        owner.pause()
        pygame.time.wait(130)
        yield channel.get_busy(), mixer.get_busy()
        owner.unpause()
        yield lasts(channel.get_busy), posted()


def music_position():
    start()
    yield (
        music.get_pos(),
        music.get_busy(),
        music.get_volume(),
        attempt(music.play),
        attempt(music.set_pos, 0),
    )
    music.set_volume(0.4)
    music.load(tune(200))
    yield music.get_volume(), music.get_pos(), music.get_metadata()
    music.play()
    pygame.time.wait(100)
    music.pause()
    pygame.time.wait(100)
    yield ms(music.get_pos()), music.get_busy()
    music.unpause()
    yield lasts(music.get_busy), ms(music.get_pos() - pygame.time.get_ticks())
    music.load(DATA / "house_lo.flac")
    music.play(start=7)
    yield lasts(music.get_busy)
    music.play()
    music.set_pos(7)
    yield ms(music.get_pos()), lasts(music.get_busy)
    music.play(start=7)
    music.rewind()
    pygame.time.wait(400)
    yield ms(music.get_pos()), music.get_busy()
    music.load(io.BytesIO(Path(tune(200)).read_bytes()))
    music.play()
    yield lasts(music.get_busy)


def music_ends():
    start()
    music.set_endevent(USER + 1)
    music.load(tune(100))
    for loops in (0, 1, 2):
        music.play(loops)
        yield lasts(music.get_busy), posted()
    music.play()
    music.queue(tune(150))
    yield music.get_endevent() - USER, lasts(music.get_busy), posted()
    cuts = (music.stop, music.unload, lambda: music.load("100.wav"), lambda: music.fadeout(100), music.play)
    for cut in cuts:
        music.load("100.wav")
        music.play(-1)
        cut()
        yield lasts(music.get_busy), posted()
    music.play(-1)
    began = time.perf_counter()
    music.fadeout(150)
    music.load("100.wav")
    yield since(began), posted()


def fonts():
    start()
    path, text = DATA / "sans.ttf", "Score: 1,234 Wj"
    made = [pygame.Font(file, 30) for file in (None, path, "freesansbold.ttf", io.BytesIO(path.read_bytes()))]
    made += [pygame.font.Font(), pygame.font.Font(size=1)]
    installed = [*sorted(pygame.font.get_fonts())[:1], "no such font"]
    for name in (None, installed[0], installed[-1], installed[::-1]):
        made += [pygame.font.SysFont(name, 30, *style) for style in ((), (True,), (False, True))]
    for font in made:
        yield font.size(text), font.get_linesize(), font.bold, font.get_italic(), font.name
        yield digest(font.render(text, True, pygame.Color("red"), [0, 9, 0]))
    font, other = made[1], pygame.Font(path, 30)
    changes = {"bold": True, "italic": True, "underline": True, "linesize": 70, "point_size": 12}
    for name, value in changes.items():
        getattr(font, f"set_{name}")(value)
        yield font.size(text), font.get_linesize(), digest(font.render(text, False, "red", wraplength=90))
    font.outline = 2
    font.render(text, True, "red").fill("blue")
    mask = pygame.mask.from_surface(font.render(text, True, "red"))
    yield font.size(text), other.size(text), mask.count(), other.render("", True, "red").get_size()
    pygame.font.quit()


def freetype_fonts():
    screen, text = start(), "Score: 1,234 Wj"
    content = io.BytesIO((DATA / "sans.ttf").read_bytes())
    made = [pygame.freetype.Font(file, 30) for file in (None, DATA / "sans.ttf", content)]
    for font in (
        *made,
        pygame.freetype.SysFont(None, 20, bold=True),
        pygame.freetype.SysFont("none", 20, 0, 1),
    ):
        surface, rect = font.render(text, "red", size=17)
        yield digest(surface), rect, font.get_rect(text), font.get_sized_height(), font.get_metrics("W")
        font.origin = True
        yield font.render_to(screen, (9, 50), text, "blue", rotation=10)
    yield digest(screen)
    pygame.freetype.quit()


def window():
    yield pygame.get_init(), display.get_surface()
    display.init()
    yield pygame.init(), pygame.get_init(), display.get_active()
    yield len(display.get_desktop_sizes()), display.list_modes()[0] == display.get_desktop_sizes()[0]
    yield (display.Info().current_w, display.Info().current_h) == display.get_desktop_sizes()[0]
    screen = display.set_mode(SIZE)
    display.set_icon(pygame.Surface((8, 8)))
    yield display.get_caption()[0], display.set_caption("Hop"), display.get_caption(), display.get_active()
    yield display.get_surface() is screen, display.get_window_size(), display.Info().current_w
    yield isinstance(screen, pygame.Surface), type(screen) is pygame.Surface, screen.get_bitsize()
    yield display.is_fullscreen(), type(display.iconify()).__name__
    yield display.set_mode((200, 100)) is screen, screen.get_size()
    attempt(display.toggle_fullscreen)
    for colour in ("red", "blue"):
        picture = pygame.Surface((len(colour), 2))
        picture.fill(colour)
        Path("same.bmp").write_bytes(
            (pygame.image.save(picture, file := io.BytesIO(), "bmp"), file)[1].getvalue()
        )
        pygame.image.load("same.bmp").fill("green")
        yield digest(pygame.image.load("same.bmp")), attempt(pygame.image.load, "none.png")
    display.quit()
    yield display.get_surface()
    pygame.quit()
    yield pygame.get_init(), mixer.get_init()


def window_class():
    pygame.init()
    made = pygame.Window("Hop", SIZE, position=(5, 6), resizable=True)
    yield pygame.Window is pygame.window.Window is video.Window is pygame._sdl2.Window, display.get_surface()
    made.title += "!"
    yield made.title, made.size, made.position, made.resizable, made.get_surface().get_size()
    made.size = 200, 100
    event.pump()
    yield made.size, made.get_surface().get_size(), made.grab_mouse, made.mouse_grabbed
    for name in ("hide", "show", "minimize", "restore", "maximize", "restore", "set_windowed", "focus"):
        getattr(made, name)()
    attempt(made.flash, 0)
    made.get_surface().fill("red")
    made.flip()
    yield made.get_surface().get_at((3, 3))
    made.set_fullscreen(True)
    made.destroy()
    display.set_mode(SIZE)
    yield pygame.Window.from_display_module().size


def renderer():
    pygame.init()
    drawer = video.Renderer(pygame.Window("Hop", SIZE), target_texture=True)
    picture = pygame.image.load(DATA / "alien1.png")
    texture, panel = video.Texture.from_surface(drawer, picture), video.Texture(drawer, (20, 20), target=True)
    drawer.target, drawer.draw_color = panel, "green"
    drawer.clear()
    drawer.target, drawer.draw_color = None, "black"
    drawer.clear()
    drawer.draw_color = "red"
    texture.update(picture)
    texture.draw(dstrect=(9, 9), angle=30)
    image = video.Image(texture, (0, 0, 20, 30))
    image.flip_x = True
    image.draw(dstrect=(200, 9, 40, 60))
    yield drawer.blit(panel, pygame.Rect(100, 100, 9, 9)), texture.get_rect(), image.get_rect(), texture.width
    corners = (150, 150), (170, 150), (170, 190), (140, 180)
    drawer.draw_rect((1, 200, 9, 9)), drawer.fill_rect((20, 200, 9, 9))
    drawer.draw_point(corners[0]), drawer.draw_line(*corners[:2])
    drawer.draw_triangle(*corners[:3]), drawer.fill_triangle(*corners[1:])
    drawer.draw_quad(*corners), drawer.fill_quad(*corners)
    yield digest(drawer.to_surface()), drawer.target
    drawer.present()
    display.quit()
    display.set_mode(SIZE, pygame.SCALED)
    yield type(video.Renderer.from_window(video.Window.from_display_module())).__name__


class Block(pygame.sprite.DirtySprite):
    def __init__(self, x):
        super().__init__()
        self.image, self.rect = pygame.Surface((9, 9)), pygame.FRect(x, 5, 9, 9)
        self.image.fill("red")


class Placed:
    def rect(self):
        return 40, 40, 5, 5


def drawing():
    screen, block = start(), Block(315)
    places = (block, Placed(), (3.7, 4), [[1, 2], [3, 4]], pygame.Vector2(5, 6), block.rect, (-50, 900))
    for place in places:
        screen.blit(block.image, place)
        yield screen.blit(block.image, place), screen.blit(block.image, dest=place, area=(0, 0, 2, 2))
    pygame.draw.rect(screen, "blue", block)
    screen.fill("green", Placed())
    yield pygame.draw.ellipse(screen, "blue", Placed()), pygame.Surface.blit(screen, block.image, (70, 70))
    yield screen.blits([(block.image, block)]), screen.blits([(block.image, (0, 0))], doreturn=False)
    yield screen.fblits([(block.image, (40, 40))], pygame.BLEND_ADD)
    for x, name in enumerate(("Group", "RenderUpdates", "LayeredUpdates", "LayeredDirty")):
        group = getattr(pygame.sprite, name)(Block(100 + 20 * x))
        group.draw(screen)
        if x % 2:
            group.clear(screen, pygame.Surface(SIZE))
    yield digest(screen)


def reading_pixels():
    """That each of these is noticed when drawing is skipped has a test of its own."""
    screen, transform = start(), pygame.transform
    pygame.draw.circle(screen, "red", (50, 50), 40)
    calls = {"chop": [(0, 0, 9, 9)], "flip": [1, 0], "rotozoom": [9, 2], "solid_overlay": ["blue"]}
    calls |= {name: [(30, 30)] for name in ("scale", "smoothscale")}
    calls |= {name: [2] for name in ("box_blur", "gaussian_blur", "rotate", "scale_by", "smoothscale_by")}
    calls |= {"pixelate": [2]} | {name: [] for name in ("grayscale", "hsl", "invert", "laplacian", "scale2x")}
    for name, arguments in calls.items():
        yield hasattr(transform, name) and digest(getattr(transform, name)(screen, *arguments))
    yield transform.average_color(screen), digest(transform.average_surfaces([screen, screen]))
    yield transform.threshold(None, screen, "red", set_color=None, set_behavior=0)
    yield (
        pygame.mask.from_surface(screen).count(),
        pygame.mask.from_threshold(screen, "red", (9, 9, 9)).count(),
    )
    block, whole = Block(45), Block(0)
    whole.image = screen
    yield pygame.sprite.collide_mask(block, whole), zlib.crc32(pygame.image.tostring(screen, "RGB"))
    pygame.image.save_extended(screen, file := io.BytesIO(), "png")
    pygame.pixelcopy.surface_to_array(copy := np.zeros(SIZE, np.uint32), screen)
    yield len(file.getvalue()), int(copy.sum()), int(pygame.surfarray.array3d(screen).sum())
    yield pygame.PixelArray(screen)[50, 50], pygame.pixelarray.PixelArray is pygame.PixelArray
    yield hasattr(pygame.draw, "flood_fill") and pygame.draw.flood_fill(screen, "blue", (50, 50))


def the_process():
    yield atexit.register(len) is len, os.system("exit 0")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    atexit.unregister(len)
    one, other = socket.socketpair()
    with one, other:
        one.send(b"ab")
        yield other.recv(1).decode(), other.recvfrom(1)[0].decode(), attempt(other.accept)


# Where the host differs on purpose. These run only there.


def host_forgives():
    mixer.music.load("none.ogg")
    yield (
        mixer.Sound("none.wav").get_length(),
        pygame.Font("none.ttf", 30).size("a") == pygame.Font(None, 30).size("a"),
    )
    yield pygame.time.wait(2.5), any(key.get_pressed())
    yield pygame.Clock().tick(), time.process_time() - time.process_time()


def host_has_no_midi():
    midi = pygame.midi
    midi.init()
    yield midi.get_init(), midi.get_count(), midi.get_default_input_id(), midi.get_device_info(0), midi.time()
    yield midi.Output(midi.get_default_output_id()).note_on(60, 99), midi.Input(0).poll(), midi.quit()


def host_has_no_joystick():
    pygame.init()
    mouse.set_system_cursor(pygame.SYSTEM_CURSOR_HAND)
    yield pygame.joystick.get_count(), pygame.joystick.quit(), pygame.joystick.get_init()


def system_fonts_are_listed():
    pygame.init()
    yield pygame.font.match_font("no such font"), sorted(pygame.font.get_fonts())


def host_sends_one_window_event():
    pygame.init()
    display.set_mode(SIZE)
    mouse.set_pos(9, 9)
    display.set_mode(SIZE)
    yield [event.event_name(each.type) for each in event.get()], display.get_desktop_sizes()


def host_ends_only_the_script():
    try:
        os._exit(3)
    except SystemExit as leaving:
        yield leaving.code
    for replace in (lambda: os.execv("none", ["none"]), lambda: os.execve("none", ["none"], {})):
        try:
            replace()
        except SystemExit as leaving:
            yield leaving.code


def host_refuses_processes():
    yield multiprocessing.Process(target=len, args=("",)).start()


def host_refuses_pools():
    yield multiprocessing.Pool(1)


def host_refuses_to_wait_for_the_network():
    one, other = socket.socketpair()
    with one, other:
        yield threading.Thread(target=other.recv, args=(1,)).start()


if __name__ == "__main__":
    result = json.dumps(list(globals()[sys.argv[1]]()), default=list)
    print(result)
