"""`render_mode="rgb_array"`: a world's measurements as a map to scale, drawn with Pillow."""
