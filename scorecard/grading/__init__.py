"""Asking graders for their votes."""
