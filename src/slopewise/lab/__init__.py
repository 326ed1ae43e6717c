"""The browser lab: scenes compute, pages frame them, and `web/` draws."""
