"""Crawler fixtures: a loopback HTTP server, and a clinic site that contains each kind of noise."""

# ruff: noqa: E501

import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLContext
from typing import Any

PageContent = str | bytes | Callable[[BaseHTTPRequestHandler], None]


class FakeSiteServer(ThreadingHTTPServer):
    """Serves `pages` by path, with ETags. A callable page writes its own response."""

    def __init__(self, pages: Mapping[str, PageContent]) -> None:
        super().__init__(("127.0.0.1", 0), _SiteRequestHandler)
        self.pages = dict(pages)
        self.log: list[tuple[str, int]] = []
        self.etags = True
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore errors, because the crawler closes connections deliberately."""


class _SiteRequestHandler(BaseHTTPRequestHandler):
    server: FakeSiteServer

    def do_GET(self) -> None:
        content = self.server.pages.get(self.path)
        if callable(content):
            with suppress(OSError):
                content(self)
            return
        body = content.encode() if isinstance(content, str) else content or b""
        etag = f'"{hashlib.sha256(body).hexdigest()[:12]}"'
        status = 404 if content is None else 304 if self.headers["If-None-Match"] == etag else 200
        self.server.log.append((self.path, status))
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        if self.server.etags:
            self.send_header("ETag", etag)
        self.end_headers()
        self.wfile.write(body if status == 200 else b"")

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serve_pages(pages: Mapping[str, PageContent], tls: SSLContext | None = None) -> Iterator[FakeSiteServer]:
    with FakeSiteServer(pages) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


# For each treatment: its path, its name, and two sentences about it.
_TREATMENTS = {
    "en": [
        ("filler", "Dermal filler", "A dermal filler of hyaluronic acid softens the nasolabial fold.",
         "The hyaluronic acid in a dermal filler fades, and the nasolabial folds slowly return."),
        ("ultherapy", "Ultherapy", "We use Ultherapy to tighten the jawline with focused ultrasound.",
         "Most people return to work after Ultherapy, as the focused ultrasound leaves no wound."),
        ("nose", "Rhinoplasty", "A rhinoplasty is done under local anesthesia.",
         "The local anesthesia wears off soon after the rhinoplasty."),
        ("laser", "Laser toning", "A course of laser toning lightens the melasma.",
         "Without sunscreen the melasma comes back after the laser toning."),
    ],
    "ja": [
        ("filler", "フィラー", "ヒアルロン酸のフィラーでほうれい線を浅くします。", "ヒアルロン酸が減ると、ほうれい線は戻ります。"),
        ("ultherapy", "ウルセラ", "ウルセラは超音波で肌を引き締めます。", "超音波を使うウルセラには傷が残りません。"),
        ("nose", "鼻形成術", "鼻形成術は局所麻酔で行います。", "局所麻酔は鼻形成術のあとで切れます。"),
        ("laser", "レーザートーニング", "レーザートーニングは肝斑を薄くします。", "日焼けをすると肝斑が再発します。"),
    ],
    "ko": [
        ("filler", "필러", "히알루론산 필러는 팔자주름을 개선합니다.", "히알루론산이 줄어들면 팔자주름이 다시 깊어집니다."),
        ("ultherapy", "울쎄라", "울쎄라는 초음파로 피부를 당깁니다.", "초음파를 쓰는 울쎄라의 장점은 빠른 회복입니다."),
        ("nose", "코성형", "코성형은 국소 마취로 진행합니다.", "국소 마취가 풀리면 코성형의 통증이 있습니다."),
        ("laser", "레이저 토닝", "레이저 토닝은 기미를 옅게 합니다.", "자외선을 쬐면 기미가 다시 생깁니다."),
    ],
    "zh": [
        ("filler", "填充剂", "玻尿酸是改善法令纹的填充剂。", "随着玻尿酸的吸收，法令纹会再次出现。"),
        ("ultherapy", "超声刀", "超声刀是紧致皮肤的项目。", "超声刀的恢复期很短。"),
        ("nose", "鼻整形", "鼻整形在局部麻醉下进行。", "局部麻醉的效果在鼻整形之后消退。"),
        ("laser", "激光净肤", "激光净肤可以淡化黄褐斑。", "日晒是黄褐斑的诱因。"),
    ],
}  # fmt: skip
_PRICES = {
    "en": ("{} 300 shots", "$1,200", "{} (BEST! this month only)", "{} 1cc $350"),
    "ja": ("{} 300ショット", "120,000円", "【人気No.1】{}", "{} 1本 35,000円"),
    "ko": ("{} 300샷", "99만원", "[이벤트] {}", "{} 1cc 35만원"),
    "zh": ("{} 300发", "8800元", "{}（限时特惠）", "{} 1支 2800元"),
}
TERMS = {
    "en": {"dermal filler", "hyaluronic acid", "nasolabial fold", "Ultherapy", "focused ultrasound", "rhinoplasty",
           "local anesthesia", "laser toning", "melasma"},
    "ja": {"フィラー", "ヒアルロン酸", "ほうれい線", "ウルセラ", "超音波", "鼻形成術", "局所麻酔", "レーザートーニング", "肝斑"},
    "ko": {"필러", "히알루론산", "팔자주름", "울쎄라", "초음파", "코성형", "국소 마취", "레이저 토닝", "기미"},
    "zh": {"填充剂", "玻尿酸", "法令纹", "超声刀", "鼻整形", "局部麻醉", "激光净肤", "黄褐斑"},
}  # fmt: skip


def build_clinic_pages() -> dict[str, PageContent]:
    """Build pages with noise: language codes, CSS-separated menus, appended quantities and prices, and parentheticals."""
    pages: dict[str, PageContent] = {"/robots.txt": "User-agent: *\nDisallow: /en/staff/\n"}
    for language, treatments in _TREATMENTS.items():
        filler, lifting, nose, laser = (name for _, name, _, _ in treatments)
        shots, price, parenthetical, priced_label = _PRICES[language]
        menu = "".join(f'<a href="{path}">{name}</a>' for path, name, _, _ in treatments)
        switcher = " ".join(f'<a href="/{tag}/">{tag}</a>' for tag in _TREATMENTS)
        bodies = {
            path: f"<h1>{name}</h1><p>{first_sentence}</p><p>{second_sentence}</p>"
            for path, name, first_sentence, second_sentence in treatments
        }
        bodies["prices"] = (
            f"<table><tr><td>{shots.format(lifting)}</td><td>{price}</td></tr>"
            f"<tr><td>{priced_label.format(filler)}</td><td></td></tr></table>"
            f"<ul><li>{parenthetical.format(laser)}</li><li>{parenthetical.format(nose)}</li></ul><p>EN / JP / KR</p>"
        )
        bodies[""] = f'<h2>{lifting}</h2><p>{filler} | {laser}</p><a href="prices">$</a><a href="staff/">#</a>'
        for path, body in bodies.items():
            pages[f"/{language}/{path}"] = (
                f'<!doctype html><html lang="{language}"><head><meta charset="utf-8"></head>'
                f"<body><div>{switcher}</div><div>{menu}</div><main>{body}</main></body></html>"
            )
    return pages
