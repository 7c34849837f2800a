"""The desktop studio, on PySide6. `app.run` starts it."""
