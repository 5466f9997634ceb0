"""How settings are typed, checked and turned into flags."""
