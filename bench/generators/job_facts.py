"""The sizes, words and frequencies from which job.py draws its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.csv

Numbers = np.ndarray
Strings: TypeAlias = pa.Array
Weights = Mapping[str | None, float] | Mapping[str, float]

ROWS = {
    "aka_name": 901_343,
    "aka_title": 361_472,
    "cast_info": 36_244_344,
    "char_name": 3_140_339,
    "company_name": 234_997,
    "complete_cast": 135_086,
    "keyword": 134_170,
    "movie_companies": 2_609_129,
    "movie_info": 14_835_720,
    "movie_info_idx": 1_380_035,
    "movie_keyword": 4_523_930,
    "movie_link": 29_997,
    "name": 4_167_491,
    "person_info": 2_963_664,
    "title": 2_528_312,
}
SMALLEST_SCALE = 0.002
# Fame is a quantile, smaller for the more famous, plus one of these. They make the top few percent
# about equally famous, so that the title with the largest cast need not also have the most
# keywords, companies and links.
TOP_TITLE, TOP_PERSON = 0.015, 0.05


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


# --------------------------------------------------------------------------------------------------
# ------------- Vocabularies. A weight is relative to its neighbours unless the comment gives a
# unit; None stands for NULL.

KINDS = items("movie, tv series, tv movie, video movie, tv mini series, video game, episode")
FILM_KINDS = {"movie": 663, "tv movie": 101, "video movie": 118, "video game": 13}
KIND_FAME = {"movie": 0.9, "tv series": 0.7, "tv movie": 0.5, "video movie": 0.6, "video game": 0.6}
COMPANY_TYPES = items(
    "distributors, production companies, special effects companies, miscellaneous companies"
)
CAST_TYPES = items("cast, crew, complete, complete+verified")
LINKS = {
    "follows": 11,
    "followed by": 11,
    "remake of": 2,
    "remade as": 2,
    "references": 51,
    "referenced in": 86,
    "spoofs": 7,
    "spoofed in": 12,
    "features": 52,
    "featured in": 30,
    "spin off from": 3,
    "spin off": 4,
    "version of": 20,
    "similar to": 0,
    "edited into": 3,
    "edited from": 4,
    "alternate language version of": 1,
    "unknown link": 0,
}
INFO_TYPES = [
    *items("""
    runtimes, color info, genres, languages, certificates, sound mix, tech info, countries,
    taglines, keywords, alternate versions, crazy credits, goofs, soundtrack, quotes,
    release dates, trivia, locations, mini biography, birth notes, birth date, height,
    death date, spouse, other works, birth name, salary history, nick names, books,
    agent address, biographical movies, portrayed in, where now, trade mark, interviews,
    article, magazine cover photo, pictorial, death notes
"""),
    *(f"LD field {number}" for number in range(1, 58)),
    *items("""
    mpaa, plot, votes distribution, votes, rating, production dates, copyright holder,
    filming dates, budget, weekend gross, gross, opening weekend, rentals, admissions,
    studios, top 250 rank, bottom 10 rank
"""),
]
# name: (code, language, weight)
COUNTRIES = {
    "USA": ("us", "English", 410),
    "UK": ("gb", "English", 85),
    "Germany": ("de", "German", 48),
    "France": ("fr", "French", 50),
    "Japan": ("jp", "Japanese", 36),
    "Canada": ("ca", "English", 38),
    "Spain": ("es", "Spanish", 32),
    "Italy": ("it", "Italian", 28),
    "India": ("in", "Hindi", 25),
    "Australia": ("au", "English", 20),
    "Mexico": ("mx", "Spanish", 17),
    "Netherlands": ("nl", "Dutch", 15),
    "Brazil": ("br", "Portuguese", 14),
    "Argentina": ("ar", "Spanish", 13),
    "Denmark": ("dk", "Danish", 12),
    "Sweden": ("se", "Swedish", 12),
    "Finland": ("fi", "Finnish", 11),
    "Belgium": ("be", "French", 11),
    "Greece": ("gr", "Greek", 10),
    "Portugal": ("pt", "Portuguese", 9),
    "Russia": ("ru", "Russian", 9),
    "Philippines": ("ph", "Filipino", 9),
    "Austria": ("at", "German", 8),
    "Hungary": ("hu", "Hungarian", 8),
    "Poland": ("pl", "Polish", 8),
    "Turkey": ("tr", "Turkish", 8),
    "Hong Kong": ("hk", "Cantonese", 7),
    "Switzerland": ("ch", "German", 6),
    "South Korea": ("kr", "Korean", 6),
    "Norway": ("no", "Norwegian", 5),
    "China": ("cn", "Mandarin", 5),
    "Ireland": ("ie", "English", 4),
    "Czech Republic": ("cz", "Czech", 4),
    "Israel": ("il", "Hebrew", 4),
    "Romania": ("ro", "Romanian", 3),
    "Bulgaria": ("bg", "Bulgarian", 3),
    "New Zealand": ("nz", "English", 3),
    "Iran": ("ir", "Persian", 3),
    "Egypt": ("eg", "Arabic", 2),
    "Chile": ("cl", "Spanish", 2),
    "Iceland": ("is", "Icelandic", 1),
    "San Marino": ("sm", "Italian", 0.001),
}
COUNTRY_NAMES = list(COUNTRIES)
COUNTRY_WEIGHTS = [weight for _, _, weight in COUNTRIES.values()]
GENRES = {
    "Short": 300,
    "Drama": 235,
    "Comedy": 190,
    "Documentary": 150,
    "Adult": 60,
    "Romance": 48,
    "Action": 46,
    "Animation": 44,
    "Thriller": 40,
    "Family": 40,
    "Crime": 36,
    "Horror": 32,
    "Music": 32,
    "Adventure": 29,
    "Fantasy": 21,
    "Sci-Fi": 19,
    "Mystery": 18,
    "Biography": 16,
    "History": 14,
    "Sport": 13,
    "Musical": 13,
    "Western": 13,
    "War": 12,
    "Reality-TV": 8,
    "News": 7,
    "Talk-Show": 6,
    "Game-Show": 4,
    "Film-Noir": 1,
}
# keyword: (rows at scale 1, the genre it leans to)
KEYWORDS = {
    "sex": (72_000, "Adult"),
    "character-name-in-title": (42_000, None),
    "independent-film": (40_000, None),
    "based-on-novel": (26_000, "Drama"),
    "female-nudity": (24_000, "Adult"),
    "murder": (19_000, "Crime"),
    "love": (14_000, "Romance"),
    "death": (11_000, "Thriller"),
    "violence": (10_000, "Action"),
    "sequel": (10_500, None),
    "friendship": (9_000, "Family"),
    "blood": (8_000, "Horror"),
    "police": (8_000, "Crime"),
    "revenge": (6_500, "Action"),
    "dog": (6_500, "Family"),
    "hospital": (5_500, "Drama"),
    "fight": (5_000, "Action"),
    "tv-special": (4_500, "Music"),
    "martial-arts": (4_000, "Action"),
    "gore": (3_000, "Horror"),
    "hero": (2_500, "Action"),
    "based-on-comic": (2_300, "Animation"),
    "superhero": (1_800, "Action"),
    "second-part": (1_700, None),
    "vampire": (1_700, "Horror"),
    "robot": (1_600, "Sci-Fi"),
    "hand-to-hand-combat": (1_100, "Action"),
    "computer-animation": (900, "Animation"),
    "murder-in-title": (500, "Crime"),
    "laser": (500, "Sci-Fi"),
    "alienation": (500, "Drama"),
    "nerd": (500, "Comedy"),
    "marvel-comics": (400, "Action"),
    "loner": (400, "Drama"),
    "dignity": (100, "Drama"),
    "magnet": (100, None),
    "claw": (80, "Horror"),
    "web": (80, None),
    "sequel-to-cult-favorite": (60, None),
    "unofficial-sequel": (60, None),
    "computer-animated-movie": (20, "Animation"),
    "marvel-cinematic-universe": (10, "Action"),
    "10,000-mile-club": (0, None),
}
ACTING_NOTES = {
    None: 830,
    "(uncredited)": 45,
    "(archive footage)": 14,
    "(voice)": 12,
    "(credit only)": 4,
    "(voice) (uncredited)": 1.5,
    "(singing voice)": 0.5,
    "(producer)": 0.03,
}
VOICE_NOTES = {
    "(voice)": 70,
    None: 15,
    "(voice: English version)": 8,
    "(voice) (uncredited)": 5,
    "(voice: Japanese version)": 2,
}
ANIME_NOTES = {"(voice)": 55, "(voice: English version)": 40, "(voice: Japanese version)": 5}
# role: (thousand rows at scale 1, notes)
ROLES: dict[str, tuple[int, Weights]] = {
    "actor": (12_671, ACTING_NOTES),
    "actress": (7_452, ACTING_NOTES),
    "producer": (
        4_008,
        {
            "(producer)": 35,
            "(executive producer)": 25,
            "(associate producer)": 10,
            "(co-producer)": 6,
            "(co-executive producer)": 6,
            "(supervising producer)": 4,
            "(line producer)": 3,
            "(series producer)": 2,
            None: 3,
        },
    ),
    "writer": (
        2_729,
        {
            "(writer)": 22,
            "(written by)": 13,
            "(creator)": 12,
            "(screenplay)": 6,
            "(story)": 6,
            "(head writer)": 3,
            "(novel)": 3,
            "(story editor)": 1,
            "(dialogue)": 2,
            None: 25,
        },
    ),
    "cinematographer": (796, {None: 85, "(director of photography)": 15}),
    "composer": (773, {None: 92, "(music by)": 8}),
    "costume designer": (276, {None: 95, "(gowns)": 5}),
    "director": (1_704, {None: 95, "(co-director)": 5}),
    "editor": (1_094, {None: 97, "(supervising editor)": 3}),
    "miscellaneous crew": (
        4_323,
        {
            "(production assistant)": 25,
            "(script supervisor)": 12,
            "(researcher)": 10,
            "(production coordinator)": 12,
            "(assistant to the producer)": 8,
            "(production accountant)": 6,
            "(choreographer)": 4,
            "(story editor)": 2,
        },
    ),
    "production designer": (418, {None: 97, "(uncredited)": 3}),
    "guest": (0, {}),
}
MEDIA = {
    "(TV)": 36,
    "(theatrical)": 26,
    "(DVD)": 17,
    "(all media)": 10,
    "(VHS)": 7,
    "(video)": 2,
    "(Blu-ray)": 2,
}
PRODUCTION_NOTES = {
    None: 880,
    "(co-production)": 20,
    "(presents)": 22,
    "(in association with)": 40,
    "(for)": 8,
    "(producer)": 8,
    "(as Metro-Goldwyn-Mayer Pictures)": 1,
}
STUDIOS = items("""
    Columbia Broadcasting System (CBS), National Broadcasting Company (NBC),
    Warner Home Video, American Broadcasting Company (ABC), Universal Pictures,
    Warner Bros. Pictures, Paramount Pictures, Columbia Pictures, Metro-Goldwyn-Mayer (MGM),
    Twentieth Century Fox Film Corporation, Walt Disney Pictures,
    20th Century Fox Home Entertainment, 20th Century Fox Television, Lionsgate,
    Lionsgate Home Entertainment, YouTube, Marvel Studios, DreamWorks Animation
""")
COMPANY_SUFFIXES = {
    "Productions": 20,
    "Films": 13,
    "Film": 8,
    "Entertainment": 9,
    "Pictures": 7,
    "Media": 5,
    "Studios": 4,
    "Television": 3,
    "Video": 3,
    "Filmproduktion": 2,
    "Inc.": 3,
    None: 23,
}
MALE_NAMES = items("""
    John, David, Michael, Robert, Paul, James, Peter, Mark, Richard, Chris, Daniel, Tom,
    William, José, Steve, Brian, Tim, Andrew, Frank, George, Bill, Carlos, Antonio, Eric,
    Anthony, Jason, Bob, Martin, Jean, Hans, Timothy, Ben, Juan, Klaus, Bruce, Angelo, Bert,
    Pierre, Ivan, Freddy, Bertrand, Xavier, Zoltán
""")
FEMALE_NAMES = items("""
    Maria, Anna, Sarah, Jennifer, Laura, Anne, Lisa, Mary, Elizabeth, Jessica, Barbara,
    Andrea, Susan, Julie, Angela, Michelle, Ana, Karen, Emily, Nicole, Linda, Ann, Amanda,
    Marie, Kate, Christine, Angie, Helen, Carmen, Eva, Sophie, Betty, Angelica, Yolanda,
    Ingrid, Angelina, Bertha, Zoë
""")
JAPANESE_NAMES = items(
    "Hiroshi, Yoko, Yuki, Akira, Keiko, Yoshiko, Takashi, Yuko, Kenji, Yoshio, Naoko, Yumi"
)
SURNAMES = items("""
    Smith, Johnson, Williams, Brown, Jones, Lee, Miller, Davis, García, Wilson, Anderson,
    Taylor, Martin, Moore, Thomas, Young, White, Müller, Baker, Clark, Kim, Andrews, Bell,
    Davies, Chapman, Yoshida, Zhang, Freeman, O'Brien, Rossi, Dubois, Newman, Xu, Berti,
    Angel, Downey, Stark, Zimmerman
""")
TITLE_WORDS = items("""
    The, of, the, and, in, a, Love, to, Man, Night, Life, Day, Last, Story, Girl, Time,
    World, Big, Black, Dead, House, Little, New, Home, Death, Part, One, Christmas, Blood,
    City, Red, King, War, Dark, Movie, Murder, Money, Secret, Lost, Dream, Game, Return,
    Heart, Star, Summer, Woman, Dragon, Vampire, Fire, Champion, Island, Ghost, Mord, Iron,
    Championship, Loser, Jason, Saw, Freddy, Panda, murder
""")
PROSE_WORDS = items("""
    the, and, a, of, to, in, is, his, with, was, he, for, her, on, that, as, by, she, at,
    from, an, who, has, film, their, they, but, when, it, one, life, after, into, new, "the,
    end", first, two, time
""")
CHARACTERS = items("""
    Himself, Herself, Narrator, Host, Dancer, Doctor, Himself - Host, Reporter, Nurse,
    Policeman, Waitress, Mother, Woman, Man, Bartender, Student, Father, Girl, Boy, Guard,
    Old Man, Soldier, Henchman, Singer, Salesman, Queen, Sherlock Holmes, Batman, Superman,
    Spider-Man, Tony Stark, Iron Man
""")
MONTHS = items(
    "January, February, March, April, May, June, July, August, September, "
    "October, November, December"
)
# movie_info, type: (thousand rows at scale 1, share of the titles that have it, Zipf exponent over
# those titles)
MOVIE_INFO = {
    "certificates": (460, 0.09, 0.6),
    "color info": (1270, 0.49, 0.1),
    "countries": (1330, 0.47, 0.3),
    "genres": (1530, 0.36, 0.15),
    "goofs": (190, 0.015, 0.7),
    "languages": (1300, 0.47, 0.3),
    "locations": (720, 0.15, 0.5),
    "plot": (370, 0.12, 0.4),
    "quotes": (640, 0.03, 0.8),
    "release dates": (3037, 0.76, 0.7),
    "runtimes": (780, 0.29, 0.3),
    "sound mix": (480, 0.17, 0.3),
    "soundtrack": (130, 0.02, 0.5),
    "taglines": (150, 0.045, 0.5),
    "tech info": (1190, 0.18, 0.3),
    "trivia": (290, 0.04, 0.8),
    "budget": (122, 0.047, 0.1),
    "gross": (200, 0.008, 0.6),
    "weekend gross": (170, 0.004, 0.5),
    "opening weekend": (30, 0.006, 0.4),
    "admissions": (50, 0.008, 0.5),
    "alternate versions": (20, 0.004, 0.4),
    "crazy credits": (20, 0.004, 0.4),
    "mpaa": (15, 0.005, 0.1),
    "copyright holder": (70, 0.025, 0.1),
    "filming dates": (45, 0.015, 0.1),
    **{f"LD field {number}": (5, 0.0015, 0.2) for number in range(1, 46)},
}
INFO_VALUES: dict[str, Weights] = {
    "color info": {"Color": 80, "Black and White": 20},
    "sound mix": {
        "Stereo": 35,
        "Mono": 30,
        "Silent": 15,
        "Dolby Digital": 12,
        "Dolby": 5,
        "DTS": 2,
        "SDDS": 1,
    },
    "tech info": {
        "RAT:1.33 : 1": 18,
        "OFM:35 mm": 16,
        "PFM:35 mm": 18,
        "RAT:1.78 : 1": 12,
        "PCS:Spherical": 12,
        "RAT:1.85 : 1": 6,
        "RAT:2.35 : 1": 4,
        "OFM:Video": 6,
        "RAT:16:9 HD": 5,
        "CAM:Red One Camera": 3,
    },
}
MONEY_TYPES = items("budget, gross, weekend gross, opening weekend, admissions, salary history")
# Mean words of the types that hold free text.
PROSE_LENGTH = {
    "plot": 85,
    "quotes": 32,
    "trivia": 26,
    "goofs": 28,
    "soundtrack": 20,
    "taglines": 8,
    "mpaa": 9,
    "alternate versions": 35,
    "crazy credits": 25,
    "mini biography": 165,
    "other works": 20,
    "article": 15,
    "interviews": 13,
    "magazine cover photo": 8,
    "pictorial": 11,
    "trade mark": 8,
    "where now": 17,
    "books": 14,
    "birth notes": 4,
    "death notes": 6,
    "spouse": 6,
}
# person_info, type: (thousand rows at scale 1, share of the people that have it, Zipf exponent over
# those people)
PERSON_INFO = {
    "mini biography": (90, 0.0215, 0.1),
    "birth notes": (330, 0.079, 0.1),
    "birth date": (390, 0.093, 0.1),
    "height": (140, 0.033, 0.1),
    "death date": (125, 0.03, 0.1),
    "death notes": (105, 0.025, 0.1),
    "spouse": (150, 0.026, 0.3),
    "other works": (400, 0.028, 0.7),
    "birth name": (125, 0.03, 0.1),
    "nick names": (90, 0.015, 0.3),
    "trivia": (620, 0.04, 0.8),
    "quotes": (75, 0.005, 0.7),
    "article": (110, 0.006, 0.8),
    "interviews": (60, 0.005, 0.7),
    "magazine cover photo": (60, 0.003, 0.8),
    "pictorial": (45, 0.003, 0.7),
    "trade mark": (15, 0.002, 0.4),
    "where now": (18, 0.003, 0.3),
    "books": (10, 0.001, 0.5),
    "salary history": (6, 0.0005, 0.5),
}


@dataclass(frozen=True)
class Landmark:
    """A title that some query asks for by name, with the few facts that the query needs."""

    title: str
    year: int
    genre: str
    kind: str = "movie"
    country: str = "USA"
    rating: float = 7.0
    keywords: Sequence[str] = ()
    companies: Sequence[tuple[str, str, str | None]] = ()  # name, type, note
    cast: Sequence[tuple[str, str, str | None, str | None]] = ()  # person, role, character, note
    release_note: str | None = None
    status: str = "complete+verified"
    links: Mapping[str, str] = field(default_factory=dict)  # link: the other title


# name: gender. Each has an alias, a height, a piece of trivia and a biography by Volker Boehm.
STARS = {"Downey Jr., Robert": "m", "Marsh, Angela": "f", "Aoki, Yoko": "f", "Dunmore, Tim": "m"}
OTHER_STUDIOS = {
    "Toei Animation": "Japan",
    "Polder Televisie": "Netherlands",
    "Elbe Film": "Germany",
}
STARK = [("Downey Jr., Robert", "actor", "Tony Stark", None)]
MARVEL = ["marvel-cinematic-universe", "superhero", "marvel-comics", "based-on-comic", "sequel"]
VOICE = [("Marsh, Angela", "actress", "Queen", "(voice)")]
WRITER = [("Dunmore, Tim", "writer", None, "(written by)")]
LANDMARKS = [
    Landmark("Iron Man", 2008, "Action", rating=8.1, keywords=MARVEL[:4], cast=STARK),
    Landmark(
        "Iron Man 3",
        2013,
        "Action",
        rating=9.1,
        keywords=MARVEL,
        cast=STARK,
        companies=[("Marvel Studios", "production companies", "(co-production)")],
    ),
    Landmark("The Avengers 2", 2015, "Action", keywords=MARVEL, cast=STARK),
    Landmark(
        "Shrek 2",
        2004,
        "Animation",
        keywords=["computer-animation", "sequel"],
        cast=VOICE,
        companies=[("DreamWorks Animation", "production companies", None)],
    ),
    Landmark(
        "Kung Fu Panda",
        2008,
        "Animation",
        keywords=["martial-arts", "computer-animation"],
        cast=VOICE,
        companies=[("Paramount Pictures", "distributors", "(2008) (USA) (theatrical)")],
    ),
    Landmark(
        "Kung Fu Panda 2",
        2011,
        "Animation",
        keywords=["martial-arts", "computer-animated-movie"],
        cast=VOICE,
        companies=[("DreamWorks Animation", "production companies", None)],
    ),
    Landmark(
        "One Piece: The Desert Princess",
        2007,
        "Animation",
        country="Japan",
        cast=[("Aoki, Yoko", "actress", "Girl", "(voice: English version)")],
        companies=[("Toei Animation", "distributors", "(2007) (Japan) (theatrical)")],
    ),
    Landmark(
        "Birdemic: Shock and Terror",
        2010,
        "Horror",
        rating=1.0,
        companies=[("Universal Pictures", "production companies", "(presents)")],
    ),
    Landmark(
        "Saw IV",
        2007,
        "Horror",
        keywords=["gore", "blood", "sequel"],
        cast=WRITER,
        companies=[("Lionsgate", "distributors", "(2008) (USA) (Blu-ray)")],
    ),
    Landmark(
        "Vampire Summer", 2012, "Horror", keywords=["blood", "vampire", "murder"], cast=WRITER
    ),
    Landmark(
        "Murder at the Lake",
        2011,
        "Crime",
        country="Sweden",
        keywords=["murder", "murder-in-title"],
    ),
    Landmark(
        "Easy Money 2",
        1998,
        "Comedy",
        country="Germany",
        keywords=["sequel"],
        status="complete",
        companies=[("Elbe Film", "production companies", None)],
        links={"follows": "Easy Money", "features": "Easy Money"},
    ),
    Landmark(
        "Easy Money",
        1983,
        "Comedy",
        country="Germany",
        cast=[("Dunmore, Tim", "actor", "Doctor", None)],
    ),
    Landmark(
        "Offline",
        2008,
        "Comedy",
        keywords=["nerd", "loner"],
        release_note="(internet)",
        companies=[("YouTube", "distributors", "(2008) (worldwide) (video)")],
    ),
    Landmark(
        "The Golden Cage",
        2005,
        "Reality-TV",
        kind="tv series",
        links={"followed by": "The Golden Cage 2"},
        companies=[
            ("Polder Televisie", "production companies", None),
            ("YouTube", "distributors", None),
        ],
    ),
    Landmark(
        "The Golden Cage 2",
        2007,
        "Reality-TV",
        kind="tv series",
        rating=2.4,
        companies=[("Polder Televisie", "production companies", None)],
    ),
]


# --------------------------------------------------------------------------------------------------
# ------------- Arrays of strings and random draws.
