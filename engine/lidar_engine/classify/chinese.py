"""What a Chinese sentence is for. A question word anywhere makes a question, unless work is requested."""

import re
from collections.abc import Iterator

from lidar_engine.classify.english import SURE_VERBS
from lidar_engine.classify.words import Kind, either

_VERB = either(f"""
    修[复復改正好掉一下了]? 改 加(?!载|密|載) 删 刪 写 寫 换 換 补 補 拆 挪 移[动除到動] 重[构構写命做新]
    实现 實[現作] 优化 優化 创建 新[建增] 建[个一立] 更新 升[级級] 降级 迁移 替换 合并 提[取交] 抽[取成出]
    封装 调整 調整 解决 解決 处理 處理 去[掉除] 清理 整理 简化 生成 安装 部署 回[滚退] 撤销 格式化 完[善成]
    开发 接入 集成 引入 配置 设[置为成] 支持 转[成换为] 翻译 统一 禁用 启用 关掉 跑 运行 执行 做[个一成] 搞
    弄 继续 繼續 动手 {SURE_VERBS} update debug
""")
_FILLER = either("""
    请问 請問 那么 那 嗯+ 哦 对了 另外 还有 顺便 順便 然后 然後 接着 最后 现在 先 再 也 就 并且? 並且? 同时
    直接 简单地? 简要 詳細 详细地? 大概 大致 快速 只 你们? 您 用(?:中文|英文|一句话|通俗的话|大白话)
""")
_REQUEST = either("""
    请 請 麻烦 麻煩 帮[我忙]? 幫[我忙]? 给我 給我 替我 能不能 能否 可不可以 可否 是否可以 可以 能 要不要?
    不如 我们来? 咱们 我(?:想要?|要|需要|希望) 需要 记得
""")
_LEAD_IN = re.compile(rf"(?:{_FILLER}|(?P<request>{_REQUEST})| )*")
_READING = re.compile(
    either(r"""
        解[释釋读] [说說]明(?!文档) 介[绍紹] [讲講] [说說][说說一下] 聊 [谈談] [总總][结結] 概[括述] 描述
        告[诉訴]我 列[出举一] 梳理 分析 对比 比[较較] 科普 了解 理解 知道 [问問] 请教 教我 [举舉]个?例
        我?(?:很|有点)?好奇 我?(?:不太?|没|看不)(?:明白|理解|懂|看懂|清楚)
    """)
)
_QUESTION_WORD = re.compile(
    either("""
        什[么麼] 啥 [为為]何 怎[么麼样樣] 咋 如何 哪 谁 誰 多[少久大] [有第]几 几[种次] 是否 是不是
        有[没沒]有 会不会 对不对 区别 區別 干[嘛吗] (?:作用|含义|意思|原理|原因)是?$ 有何 何时 [吗嗎呢]$
        .还是(?!不|没|有|会|报)
    """)
)
# "怎么样" after a plan proposes it.
_PROPOSES = re.compile(
    rf"{_VERB}.{{0,30}}(?:怎么样|如何|好吗|行吗|可以吗|好不好|行不行)$|有.{{0,2}}办法[让把]|(?:能否?|可以)(?:改|换|优化|简化|去掉|删)|^(?:为什么|何)不(?:直接|把|{_VERB})"
)
# Addressed to the reader, a yes-or-no question asks for the deed, whatever the verb.
_ASKS_A_FAVOUR = re.compile(
    rf"(?:[你您](?:能|可以|来)|[帮幫][我忙])(?:不能|[帮幫][我忙]|给我)*+(?!{_READING.pattern}|看|找)"
)
_ASKS_FOR_A_FIX = re.compile("(?:怎么|如何|咋)(?:修|解决|办)")
_ORDER = re.compile(rf"[把将將让讓给]|{_VERB}(?:一?下|[一个個掉成])")
_THEN_WORK = re.compile(
    rf"(?:[并並](?![发行發])且?|然[后後]|之?后再?|再|[顺順]便|接着|同时)(?:帮我|给我)?(?:把|{_VERB})"
)
_INTO_A_FILE = re.compile(r"[写寫存补加][到进入]|(?:到|成).{0,12}(?:文档|文件|readme)[里中]?$")
_HAS_VERB = re.compile(_VERB)
_ASKS_HOW = re.compile("怎[么麼样樣]|如何|什[么麼]|哪")
_HANDS_OFF = re.compile(
    r"(?:先|暂时)?(?:不要|不用|别|无需|不需要)(?:修改|改动?|动|写)(?:任何)?(?:代码|文件|东西)?(?=$|[, ])"
)
_SOCIAL = re.compile(
    either(r"""
        (?:[谢謝]{2}|多[谢謝]|(?:非常|十分|太)?感[谢謝])(?:你|您|大家)?(?:的?\w{2})? 辛苦.{0,2}
        [你您大家]{1,2}好 嗨 哈[喽哈]+ 早 早上好 [早晚午]安 [上下]午好 晚上好 再[见見] 拜拜 明天见 回头见
        我?(?:明白|懂|知道|了解|清楚)了 原来如此 原来是这样 学到了 太[棒好]了 厉害 干得[漂亮不错好]+ 没事了
        [讲说解释]+得很\w{1,3}
    """)
    + "[啊呀啦了哈哦]{0,20}"
)
_NOD = re.compile(either("好[的啊]? ok 收到 不错 很好 完美"))
_WANTS_A_CHANGE = re.compile(
    either(r"""
        报错 報錯 出错 崩 挂了 失[败敗] 白屏 卡[死住顿] 闪退 泄[漏露] 超时 不[对行了生] [没无沒][法反效]
        有(?:个|点)?(?:问题|_?bug) [应應][该該] 必须 最好 需要 希望 太[慢长乱大] 不[通工显]\w 打不开 错了
        漏了 缺少 吧$
    """)
)
# Nobody asks a mere question in so long a breath, and the rules would be slow on it.
_MAX_CLAUSE = 80
_HAN = re.compile("[\u4e00-\u9fff]")


def is_chinese(sentence: str) -> bool:
    return _HAN.search(sentence) is not None


def kinds(sentence: str) -> Iterator[Kind]:
    for part in filter(None, map(str.strip, re.split("[,;:]|(?<=[谢謝了]) ", _HANDS_OFF.sub("", sentence)))):
        if len(part) > _MAX_CLAUSE:
            yield "work"
            return
        lead_in = _LEAD_IN.match(part)
        assert lead_in is not None
        core = part[lead_in.end() :]
        if _SOCIAL.fullmatch(part) or _SOCIAL.fullmatch(core):
            yield "social"
        elif not core or _NOD.fullmatch(core):
            continue
        elif _READING.match(core):
            yield "work" if _THEN_WORK.search(core) or _INTO_A_FILE.search(core) else "ask"
        elif _QUESTION_WORD.search(core):
            yield "work" if _orders(part, core, bool(lead_in["request"])) else "ask"
        elif _HAS_VERB.search(core) or _WANTS_A_CHANGE.search(part) or _ORDER.match(core):
            yield "work"
        else:
            yield "work" if lead_in["request"] and not core.startswith("看") else "context"


def _orders(part: str, core: str, requested: bool) -> bool:
    """Whether a clause that holds a question word is still a request for work."""
    if _PROPOSES.search(core) or _ASKS_FOR_A_FIX.search(core):
        return True
    how = _ASKS_HOW.search(core)
    if how is None:
        asks_for_it = _ASKS_A_FAVOUR.search(part) or (requested and _HAS_VERB.search(core))
        return bool(asks_for_it or _ORDER.match(core) or _THEN_WORK.search(core))
    # "帮我看看删除逻辑在哪" only looks; "帮我查查哪里错了并修复" goes on to work.
    opens_with_work = _ORDER.match(core) or _HAS_VERB.match(core)
    return bool(requested and (opens_with_work or _THEN_WORK.search(core)))
