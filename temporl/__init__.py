"""TempoRL: learning when to act (Biedenkapp, Rajan, Hutter and Lindauer, ICML 2021)."""
