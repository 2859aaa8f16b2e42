"""The bridge to FiftyOne, whose App is a view of the catalog that edits flow back from.

Only the App's own process, in `server`, imports FiftyOne. The rest talks to MongoDB directly.
"""
