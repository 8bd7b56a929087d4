"""What a game gets for `import pgzero`. Its names are those of Pygame Zero."""

__version__ = "1.2.1"
