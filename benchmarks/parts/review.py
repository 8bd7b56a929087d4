"""A default review of Flappy against the main job, each from start to exit and with nothing stored."""

from parts.common import print_table, seconds_of

MAIN_JOB = ("-m", "balance", "sweep", "--game", "flappy", "--param", "gap", "50:400:25", "--fresh")


def main() -> None:
    seconds_of(*MAIN_JOB, "--episodes", "1", "--player", "casual", "--player", "perfect")  # compiles
    before = seconds_of(*MAIN_JOB)
    review = seconds_of("-m", "balance", "review", "--game", "flappy", "--fresh")
    job = (before + seconds_of(*MAIN_JOB)) / 2
    print_table(
        ["Review (s)", "Main job (s)", "Ratio"], [[f"{review:.0f}", f"{job:.0f}", f"{review / job:.1f}"]]
    )
