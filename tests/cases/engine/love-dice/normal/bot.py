def act(o):
    return 1
