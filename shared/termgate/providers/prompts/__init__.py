"""The gate's three chat tasks.

Output tokens dominate the cost, so response items are short strings prefixed with a label (`"de Narbe"`, `"7 yes"`).
They are about half the length of objects with named fields, a missing item cannot shift the indexes of the others as in
a plain list, and one schema fits any set of languages.
"""
