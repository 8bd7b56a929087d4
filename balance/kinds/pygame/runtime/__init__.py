"""Running a pygame script one frame at a time, with stand-ins for its window, input, clock and sound."""
