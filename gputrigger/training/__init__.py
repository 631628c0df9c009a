"""Training, on the host. This is the only code that trains with CatBoost."""
