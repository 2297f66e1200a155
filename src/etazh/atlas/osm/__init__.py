"""Reading an OpenStreetMap extract into the layers that the atlas is built from."""
