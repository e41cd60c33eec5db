"""What every layer uses: errors, limits, options and array types."""
