"""Notes, errors and progress reports as codes with arguments, and their wording in each language."""

from etazh.messages.language import ENGLISH, LANGUAGES, Language
from etazh.messages.message import Message, decode_note, encode_note, note_as_message

__all__ = ["ENGLISH", "LANGUAGES", "Language", "Message", "decode_note", "encode_note", "note_as_message"]
