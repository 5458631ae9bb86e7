"""A method with the name of a function in the standard library."""
import re


class Json:
    def parse(self):
        return bytearray(5000000)


re.compile("(a|b)+c" * 100)
Json().parse()
