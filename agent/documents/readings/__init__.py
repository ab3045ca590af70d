"""What each input table means: decided once, held as a `Reading`, shown, and checked by arithmetic."""
