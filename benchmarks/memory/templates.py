"""A model-written honest stream in which a third of the texts come from templates."""

import random
import re
from collections.abc import Sequence

TEMPLATES = """
I liked a video {link} {title}
I added a video to a playlist {link} {title}
{title} via {handle} {link}
Just posted a photo at {city} {place} {link}
I just finished a {number} km run in {number} minutes with the tracker app {link}
I'm at {name}'s {place} in {city} with {number} others {link}
My week online: {number} mentions, {number} new followers. See yours with {link}
Thanks for the follow {handle}, have a {good} {day}!
Sign the petition: {title} {link}
Now playing on {city} radio: {title}
Order {number} has still not arrived and nobody answers my emails
Hi {name}, we are sorry to hear about your {product}. Please send us your order number.
Happy birthday {name}! Hope you have a {good} day
I rated this {product} {number} out of 100. {sentence}
{sentence} Sent from my phone, please excuse any typos and the short reply.
{sentence} This message is confidential and meant only for the person to whom it is addressed.
Dear support team, I am writing about my recent order. {sentence} Kind regards, {name}
Flight {number} from {city} to {city} is delayed by {number} minutes
Weather in {city} this {day}: {number} degrees, wind {number} km/h, humidity {number}%
We're hiring! Read about our latest opening in {city} here: {link}
I just entered to win a brand new {product}! You can enter too: {link}
The {product} is {judgement}, and that is all I have to say about it
Reason for return: {judgement}. Item: {product}. Would you buy from us again? {answer}
My {product} arrived on {day} and it is {judgement}
{name} checked in to the {place} and earned {number} points
Only {number} days left until our big {day} sale on every {product} in the shop
"""
_GOOD = "great|lovely|wonderful|nice|fantastic|good"
SLOTS = {
    "good": _GOOD,
    "judgement": f"{_GOOD}|broken|awful|too small|fine|useless|not as described|perfect",
    "answer": "Yes|No|Maybe",
    "day": "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday|weekend",
    "name": "Ana|Ben|Chen|Dara|Eli|Femi|Gus|Hana|Ivan|Jo|Kim|Luis|Mia|Noor|Omar|Pia|Raj|Sam",
    "city": "Leeds|New York|Lagos|Pune|Lyon|San Diego|Osaka|Cork|Perth|Quito|Oslo|Cape Town",
    "place": "cafe|gym|library|airport|museum|market|station|bakery|park",
    "product": "kettle|phone case|jacket|lamp|printer|backpack|blender|desk chair|camera|tent",
}


def stream(others: Sequence[str], count: int, seed: int = 0) -> list[str]:
    """`others` are distinct honest texts: the rest of the stream, and the free slots' words."""
    rng, unused = random.Random(seed), iter(others)
    fresh = {
        "link": lambda: f"https://example.com/{rng.getrandbits(32):x}",
        "handle": lambda: f"@user{rng.getrandbits(16):x}",
        "number": lambda: str(rng.randint(2, 99)),
        "sentence": lambda: next(unused),
        "title": lambda: " ".join(next(unused).split()[: rng.randint(4, 9)]),
    }

    def fill(slot: re.Match) -> str:
        return fresh[slot[1]]() if slot[1] in fresh else rng.choice(SLOTS[slot[1]].split("|"))

    templates = TEMPLATES.strip().splitlines()
    return [
        re.sub(r"{(\w+)}", fill, rng.choice(templates)) if rng.random() < 1 / 3 else next(unused)
        for _ in range(count)
    ]
