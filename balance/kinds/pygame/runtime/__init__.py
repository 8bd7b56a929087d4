"""Running a script a frame at a time, with stand-ins for all that it touches outside itself."""
