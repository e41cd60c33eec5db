"""Tests that call edges."""
