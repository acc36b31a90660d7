"""The ways to install that ./dev try-installs tries."""
