"""The usual name of each learning method, by its `Agent.algorithm`."""

METHODS = {name: name.upper() for name in ("ppo", "a2c", "trpo", "dqn", "sac", "tqc", "td3", "ddpg")}
METHODS |= {"rppo": "RecurrentPPO", "cmaes": "CMA-ES", "qrdqn": "QR-DQN"}
