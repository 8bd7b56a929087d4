"""The display name of each RL algorithm, such as "QR-DQN" for "qrdqn"."""

METHODS = {name: name.upper() for name in ("ppo", "a2c", "trpo", "dqn", "sac", "tqc", "td3", "ddpg")}
METHODS |= {"rppo": "RecurrentPPO", "cmaes": "CMA-ES", "qrdqn": "QR-DQN", "advised": "Board search"}
METHODS |= {"orders": "Build order search"}
