"""What runs in the App's process, the only one that imports FiftyOne."""
