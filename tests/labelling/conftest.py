import pytest


@pytest.fixture(autouse=True)
def needs_the_hand_model(hand_model):
    pass
