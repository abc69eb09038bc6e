"""The experiments of Martínez-Muñoz and Suárez (ICML 2006), on their datasets or a user's."""
