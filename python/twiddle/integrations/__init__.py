"""Plug-ins for other libraries. Each module imports its library, so import only those you use."""
