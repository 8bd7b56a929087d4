"""ViZDoom's Basic scene, with skins."""
