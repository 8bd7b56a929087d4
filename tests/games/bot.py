import rules


def act(observation):
    return int(observation[0] > rules.THRESHOLD)


def contrary(observation):
    return int(observation[0] < 0)


def broken(observation):
    return observation.missing


def needy(observation, more):
    return 0


class Tiring:
    """Right for five rounds of each episode, then wrong."""

    def __init__(self):
        self.rounds = 0

    def __call__(self, observation):
        self.rounds += 1
        return int((observation[0] > 0) == (self.rounds <= 5))


def catch(observation):
    x, speed = observation["mark"]
    return int(x / speed > -0.01)


def careless(observation):
    return int(observation[0] > 0.3)
