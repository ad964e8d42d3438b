"""What a checker is, and how any one is run. It knows no tool by name."""
