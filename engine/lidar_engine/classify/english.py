"""What an English sentence is for. A verb counts where an order would put it, not wherever it occurs."""

import re
from collections.abc import Iterator

from lidar_engine.classify.words import Kind, either

# These are orders whatever follows them; the rest are also common nouns, and need an object.
SURE_VERBS = either("""
    fix refactor implement rewrite rename add remove delete repair simplify optimi[sz]e migrate upgrade
    correct resolve improve apply create make write replace get_rid clean_up tidy proceed go_ahead
    do_(?:it|so)
""")
_VERBS = either(f"""
    {SURE_VERBS} patch update change edit modify move extract inline split merge convert port bump revert
    undo commit push build generate install set put use switch swap drop handle wrap document comment format
    sort test run deploy enable disable turn speed cache log save store insert append adjust tweak address
    cover mark hook wire bring keep let take kill strip reduce raise lower increase clean solve debug
""")
_OBJECT = either("it them this that these those the a an any all some every each one my our its their up x")
_FILLER = either(r"""
    please pls plz kindly just now also and then but so well ok(?:ay)? oh hm+ um+ wait actually basically
    btw anyway hey hi hello sorry first next finally maybe quickly briefly simply by_the_way
    out_of_(?:curiosity|interest)
    if_(?:so|not|yes|possible|needed) otherwise (?:a_)?(?:quick|dumb|silly|one_more|another|last)_question
""")
# After one of these comes what the reader is to do.
_REQUEST = either(r"""
    (?:can|could|would|will|can'?t|won'?t)_(?:you|u|someone)(?:_mind|_be_able_to)? (?:do|would)_you_mind
    (?:do_you_think|any_chance|i_wonder_if|i_was_wondering_if)_you_(?:can|could) are_you_able_to
    (?:see|check)_(?:if|whether)_(?:you|we)_(?:can|could) are_you_going_to do_you_want_to
    is_there_any_chance_(?:that_)?you_(?:can|could)
    i(?:'d|_would)?_(?:want|need|like|love)(?:_you)?_to help_me(?:_to)? let's try_to
""")
_LEAD_IN = re.compile(rf"(?:(?:{_FILLER}|(?P<request>{_REQUEST}))\b[ ]*)*")

_WH = either("what(?:'?s)? why how(?:'s)? where(?:'s)? when which who(?:'s|se|m)? whether")
_AUXILIARY = either("(?:is|are|was|were|does|did|has|have|do|should|would|could)(?:n'?t)? am can will won't")
_READING = either(rf"""
    explain(?:ing)? describ(?:e|ing) summari[sz](?:e|ing) clarify(?:_for_me)?(?=_{_WH}) elaborate recap eli5
    tl;?dr compare(?!.*_in_) outline(?=_(?:the|how)) define(?=_\w+$|_the_term) understand know learn ask
    (?:tell|teach|remind|walk|talk|point|take)(?:ing)?_(?:me|us) go_over break_down(?=_{_WH})
    show(?:ing)?_(?:me|us)
    list(?=_(?:all|every|the|me|out|our|{_WH}))(?!.*_(?:by|first|under|on_the|in_a)\b)
    count(?=_(?:the|how)) locate
    (?:find|check|see|look_up)(?:_out)?(?=_(?:{_WH}|if)\b(?!.*_(?:before|after|when)_))
    (?:read|(?:(?:take|have)_a_)?look_(?:at|through))(?=.*_and_(?:tell_me|explain|describe|summari))
    (?:search|grep)(?=_(?:for|the_(?:repo|code)))
    find_(?:all_|every_|the_)*(?:us(?:ag)?es|callers|references|definition|places|files?)
    give_(?:me|us)_(?:\S+_){{0,3}}(?:overview|summary|explanation|tour|rundown|idea|intro\w*|example|opinion|tl;?dr)
    curious wondering
    i(?:'m|_am|_was)?_(?:just_)?(?:curious|wonder(?:ing)?|confused|trying_to_understand)
    i(?:'m|_am)_not_sure_{_WH}
    i_(?:still_)?(?:don'?t|do_not|can'?t)_(?:\w+ly_|quite_)?(?:understand|get_{_WH}|follow)
    any_(?:idea|thoughts|reason) thoughts (?:the_)?(?:difference|meaning|purpose)s?_(?:between|of)
    pros_and_cons
""")
_ASKS = re.compile(rf"(?:{_READING}|(?:(?:in|on|at|for|from|since|under) )?{_WH})\b")
_YES_OR_NO = re.compile(rf"{_AUXILIARY} ")
_ORDER_WITH_AUXILIARY = re.compile(r"(?:do|have|don'?t) (?!(?:i|we|you|they)\b)")
# Questions in form only.
_PROPOSES = re.compile(
    either(r"""
        (?:how|what)_about why_(?:not|don'?t_(?:you|we)|(?:haven|didn)'?t_you) did_you_forget
        what_(?:i|we|you)(?:'d)?_(?:\w+_)?(?:need|want|like|should|mean)\w*
        how_(?:(?:do|can|should|would)_(?:i|we|you)|to)_(?:fix|solve|resolve|get_rid)
        what_if_(?:we|you)
        (?:can|could|shall|should|shouldn'?t)_(?:we|this|that|it|these|the\b.*\bbe)
        (?:can|could|may)_i_(?:get|have) (?:is|would)_it_(?:be_)?(?:possible|ok(?:ay)?|hard)_(?:to|for)
        would(?:n'?t)?_it_be_(?:better|nice|cleaner|easier) would_be
        is_there_(?:a|any)_way_(?:you|we|to_make)
    """)
    + r"\b"
)
# "When ..." and "where ..." also open conditions and orders.
_CONDITION = re.compile(rf"(?:when|where) (?!{_AUXILIARY}\b|exactly|in |else|to )")
_ASKS_HOW = re.compile(
    rf"\b(?:how|where|when|why) (?:to|i|we)\b"
    rf"|^(?:{_WH}\b.*?)?\b{_AUXILIARY} (?:i|we|one|it|this|that|the|x)\b"
)
_JOINT = re.compile(r"\b(?:and|then|but|so|plus|or)\b |(?=\b(?:please|(?:can|could) you)\b)")
_ORDER = re.compile(rf"{SURE_VERBS} |{_VERBS} {_OBJECT}\b|(?:fix|refactor|proceed|go ahead)$")
_ORDER_UNDER_CONDITION = re.compile(
    rf"(?:if|when|once|after|before|while) .*(?<! i)(?<! we)(?<! you)(?<! to) (?:{_ORDER.pattern})"
)
_ANY_VERB_ON_IT = re.compile(r"(?!(?:is|are|was|does|did|about|of|for|in|not)\b)\w+(?<!s|d) (?:it|them)$")
_INTO_A_FILE = re.compile(
    r"\b(?:in|into|to|as) (?:an? |the )?(?:new |code |inline )?(?:comment|docstring|readme|changelog)s?\b"
    r"|\b(?:into|to|in) a (?:\w+ )?file\b|\binto \S+\.\w+"
)
_BY_DOING = re.compile(r" by (?:add|(?:re)?writ|chang|fix|implement|refactor|edit)ing ")
_HANDS_OFF = re.compile(
    r"\b(?:(?:don'?t|do not|no need to) (?:change|edit|modify|touch|fix|write|make)"
    r"|without (?:changing|editing|modifying|touching)|no (?:code )?(?:changes|edits))\b"
    r"(?: (?:any\w*|it|the|code|files?|changes|yet|please))*(?=$|[,;:]| just)"
)
_SOCIAL_WORD = either(r"""
    thanks? thank_you thx ty cheers hi hello hey hiya howdy yo good_(?:morning|afternoon|evening|night)
    morning bye goodbye see_(?:you|ya) never_?mind nvm (?:that_)?makes_(?:\w+_)?sense got_it i_see
    understood lol haha (?:nice|great|good)_(?:work|job|one|to_know) well_done awesome appreciate(?:d|_it)
    interesting have_a_(?:good|nice|great)_\w+ that(?:'s|_is)_all
    that's_(?:\w+_)?what_i_(?:needed|wanted)
    that_(?:helps|helped|worked|did_it|explains_it|clears_it_up) (?:very|really|super)_helpful
    you're_(?:the_best|a_lifesaver)
""")
_SOCIAL_PADDING = either("""
    a_lot so_much very_much much many again there all everyone team claude mate man great perfect cool nice
    ah later tomorrow now today that_was that's it_works ok(?:ay)? oh wow for_(?!.*\\b(?:and|but|now)_\\w).*
""")
_SOCIAL = re.compile(rf"(?:{_SOCIAL_PADDING} )*{_SOCIAL_WORD}(?: (?:{_SOCIAL_WORD}|{_SOCIAL_PADDING}))*")
# Alone it may approve a plan; beside a thanks or a question it adds nothing.
_NOD = re.compile(either("great cool nice perfect excellent brilliant ah wow alright all_right yep"))
_SETS_THE_SCENE = re.compile(
    either(r"""
        i i'm i've we we're we've my our the this that that's these there there's it it's here here's you
        your someone in on at for from with about regarding re looking reading given according as if when
        after before roughly generally overall
    """)
    + r"\b|(?:x|(?=\S+[./_]\S)\S++)$"
)
_WANTS_A_CHANGE = re.compile(
    r"\b"
    + either(r"""
        should(?:n'?t)? must needs? ha(?:s|ve)_to ought want wish i'd_(?:like|love|prefer|rather)
        supposed_to crash\w* fail\w* broken? breaks bugs? buggy wrong throws? hangs? freezes leak\w* missing
        typo flaky too_\w+
        (?:doesn'?t|does_not|isn'?t|not|won'?t|stopped)_(?:work|load|compil|build|start|run)\w* forgot
    """)
    + r"\b"
)
# Before a question mark, these ask although they have no question word.
_SEEKS_ASSENT = re.compile(r"\b(?:right|correct)$|\bvs |^(?:the \w+|this|that|it) (?:is|was|are|\w+[^s]s) ")


def kinds(sentence: str, is_question: bool) -> Iterator[Kind]:
    asked = False
    parts = [part.strip() for part in re.split(r"[,;:()—–]| -+ ", _HANDS_OFF.sub("", sentence))]
    for part in filter(None, parts):
        requested, core = _without_lead_in(part)
        if _SOCIAL.fullmatch(part) or _SOCIAL.fullmatch(core):
            yield "social"
        elif not core or _NOD.fullmatch(core):
            continue
        elif _PROPOSES.match(core):
            yield "work"
        elif _asks(core, requested, is_question):
            asked = True
            yield "work" if _also_orders(core) else "ask"
        elif (
            requested
            or _WANTS_A_CHANGE.search(core)
            or _ORDER_UNDER_CONDITION.match(core)
            or _also_orders(core)
        ):
            yield "work"
        elif asked:
            orders = _ORDER.match(core) or _ANY_VERB_ON_IT.match(core) or part.startswith("then ")
            yield "work" if orders else "context"
        elif is_question and _SEEKS_ASSENT.search(core):
            yield "ask"
        else:
            # What opens with an unknown word is most likely an order.
            yield "context" if _SETS_THE_SCENE.match(core) else "work"


def _without_lead_in(text: str) -> tuple[bool, str]:
    lead_in = _LEAD_IN.match(text)
    assert lead_in is not None
    return bool(lead_in["request"]), text[lead_in.end() :]


def _asks(core: str, requested: bool, is_question: bool) -> bool:
    if _ASKS.match(core):
        return not _CONDITION.match(core)
    if requested or not _YES_OR_NO.match(core):
        return False
    return is_question or not _ORDER_WITH_AUXILIARY.match(core)


def _also_orders(core: str) -> bool:
    """Whether an order follows, as in "show me the bug and patch it"."""
    first, *rest = _JOINT.split(core)
    is_order = not _YES_OR_NO.match(first) and not re.match(_WH, first)
    if is_order and (_BY_DOING.search(core) or (_INTO_A_FILE.search(core) and not re.search(_WH, first))):
        return True
    # In "how do I build and run the tests", both verbs belong to the question.
    inside_question = _ASKS_HOW.search(first) or " between " in first
    for piece in rest:
        requested, clause = _without_lead_in(piece.strip())
        if not clause or _ASKS.match(clause):
            continue
        if requested or _PROPOSES.match(clause):
            return True
        insists = piece.startswith("please ") or re.match(r"fix (?:it|them|this|that)\b", clause)
        if (_ORDER.match(clause) or _ANY_VERB_ON_IT.match(clause)) and (insists or not inside_question):
            return True
    return False
