"""The models of Horváth, Sultan and Ombao (2022): a search, then a refit."""
