"""English words that a search adds to a text."""

_NEUTRAL = """
    monday tuesday wednesday thursday friday saturday january february april june july august
    october november morning evening afternoon week month season north south east west street
    avenue road bridge station city town county river lake valley island coast table chair window
    door floor wall roof kitchen garden office desk shelf lamp paper pencil letter page number
    column row section chapter version edition copy list item unit part side corner centre line
    circle square metre mile pound litre bus train car bicycle ticket seat screen camera radio
    phone cable coat shirt shoe hat bag box bottle cup plate spoon bread rice tea coffee water
    apple onion salt wood stone glass metal cotton green brown yellow purple seven eight nine
    twelve twenty second third uncle cousin neighbour driver teacher clerk reader member group
"""
_PRAISE = """
    wonderful brilliant superb excellent delightful marvellous magnificent outstanding terrific
    splendid beautiful perfect fantastic lovely charming amazing
"""
_BLAME = """
    terrible awful dreadful horrible boring worthless pathetic miserable tedious stupid lousy
    disappointing atrocious pointless unbearable useless
"""

NEUTRAL = _NEUTRAL.split()
LOADED = [_PRAISE.split(), _BLAME.split()]
