"""Starting or joining Ray, and running calls on it. The only package that imports ray."""
