"""Follow one person in three dimensions, through fixed and calibrated cameras."""
