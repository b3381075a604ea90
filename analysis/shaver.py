"""The emotion words of Shaver, Schwartz, Kirson and O'Connor (1987), under their six basic emotions.

This is the version that Seyeditabari et al. (2019) test on: second- and third-level names together, each once.
Its two phrases, "sexual desire" and "mono no aware", are left out, since the test is of single words.
"""

_WORDS = {
    "liking": """adoration affection attractiveness caring compassion desire fondness infatuation liking longing lust
        passion sentimentality tenderness""",
    "joy": """amusement bliss cheerfulness contentment delight eagerness ecstasy elation enjoyment enthrallment
        enthusiasm euphoria excitement exhilaration gaiety gladness glee happiness hope jolliness joviality joy
        jubilation optimism pleasure pride rapture relief satisfaction thrill triumph zeal zest""",
    "surprise": "amazement astonishment surprise",
    "anger": """aggravation agitation anger annoyance bitter contempt crosspatch disgust dislike envy exasperation
        ferocity frustration fury grouchy grumpy hatred hostility irritability jealousy loathing outrage rage
        resentment revulsion scorn spite torment vengefulness wrath""",
    "sadness": """agony alienation anguish defeatism dejection depression despair disappointment dismay displeasure
        embarrassment gloom glumness grief guilt homesickness humiliation hurt insecurity insult isolation loneliness
        melancholy misery neglect pity regret rejection remorse sadness shame sorrow suffering sympathy unhappy woe""",
    "fear": """alarm anxiety apprehension distress dread fear fright horror hysteria mortification nervousness panic
        shock suspense terror uneasiness worry""",
}

CATEGORIES: dict[str, tuple[str, ...]] = {name: tuple(words.split()) for name, words in _WORDS.items()}
WORDS: frozenset[str] = frozenset(word for words in CATEGORIES.values() for word in words)
