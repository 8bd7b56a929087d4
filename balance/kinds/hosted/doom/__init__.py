"""ViZDoom's Basic scenario, with replaceable textures (skins)."""
