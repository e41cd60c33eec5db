"""How the classifier's weights are made: `python -m gccore.classifier.training --help`."""
