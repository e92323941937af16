using System.Text.Json;
using static System.Runtime.InteropServices.CollectionsMarshal;

namespace KerasCompat;

/// <summary>What a model takes for one text or pair.</summary>
internal readonly record struct Encoded(int[] Ids, int[] Types);

/// <summary>
/// Gives the ids that the tokenizers library gives, from the record of an export. What it knows of Unicode is in
/// that record. Any number of threads may call it.
/// </summary>
internal sealed class Tokenizer
{
    private const int FirstText = -1, SecondText = -2; // in a template

    // A character can take hundreds of bytes while it is read.
    private const int MostRead = 1 << 22;

    private readonly AddedTokens rawTokens, normalizedTokens;
    private readonly Normalizer[] normalizers;
    private readonly (int Mark, string Prepend, bool Splits)? spacing;
    private readonly Splitter splitter;
    private readonly Action<ReadOnlySpan<Symbol>, List<Token>> cut;
    private readonly (int Id, int Type)[] single, pair;
    private readonly int roomOfPair, lookahead;

    public Tokenizer(JsonElement record)
    {
        (Prompt, PadId) = (record.Text("prompt"), record.Integer("pad_id"));
        normalizers = [.. record.Items("normalizer").Select(Normalizers.Read)];
        CodeTable<int>? wordCharacters = record.Optional("word_characters")?.Table();
        rawTokens = new(record.Items("added").Where(token => !token.Flag("normalized")), content => content, wordCharacters);
        normalizedTokens = new(record.Items("added").Where(token => token.Flag("normalized")), Normalize, wordCharacters);
        lookahead = record.Integer("lookahead") + Math.Max(rawTokens.Longest, normalizedTokens.Longest);
        spacing = record.Optional("spacing") is JsonElement marks ? (marks.Code("mark"), marks.Text("prepend"), marks.Flag("splits")) : null;
        splitter = Splitters.Read(record.GetProperty("splitter"));
        JsonElement model = record.GetProperty("model");
        cut = model.Text("type") switch
        {
            "wordpiece" => new WordPiece(model).Cut,
            "bpe" => new BytePairs(model).Cut,
            "unigram" => new Unigram(model).Cut,
            _ => throw model.Unknown(),
        };
        KnowsWords = cut.Target is WordPiece;
        (single, pair) = (Template("single"), Template("pair"));
        (Room, roomOfPair) = (RoomIn(single), RoomIn(pair));

        (int, int)[] Template(string name) => [.. record.Items(name).Select(part => (part[0].GetInt32(), part[1].GetInt32()))];

        int RoomIn((int Id, int)[] template) => Math.Max(record.Integer("max_length") - template.Count(part => part.Id >= 0), 0);
    }

    /// <summary>Goes before each text. The places of tokens count it.</summary>
    public string Prompt { get; }

    public int PadId { get; }

    /// <summary>The most tokens of a single text that the model sees.</summary>
    public int Room { get; }

    /// <summary>Where the first of them is among its ids.</summary>
    public int FirstPosition => Array.FindIndex(single, part => part.Id == FirstText);

    /// <summary>False where a "word" may hold punctuation, or a whole sentence of Chinese.</summary>
    public bool KnowsWords { get; }

    public Encoded Encode(string text) => Join(single, AsSpan(Tokenize(Prompt, text, Room)), []);

    /// <summary>The longer text loses tokens first. If both must, they share the room, and the longer gets the odd place.</summary>
    public Encoded Encode(string first, string second)
    {
        for (int most = roomOfPair; ; most *= 4)
        {
            Span<Token> a = AsSpan(Tokenize(Prompt, first, most)), b = AsSpan(Tokenize("", second, most));
            if (a.Length < most || b.Length < most || roomOfPair % 2 == 0)
            {
                int shorter = Math.Min(Math.Min(a.Length, b.Length), roomOfPair / 2), longer = Math.Min(Math.Max(a.Length, b.Length), roomOfPair - shorter);
                return a.Length > b.Length ? Join(pair, a[..longer], b[..shorter]) : Join(pair, a[..shorter], b[..longer]);
            }
        }
    }

    /// <summary>The first tokens of a prompt and a text, without those of the template. It reads little more than those take.</summary>
    /// <exception cref="ArgumentException">Millions of characters do not settle them.</exception>
    public List<Token> Tokenize(string prompt, ReadOnlySpan<char> text, int most)
    {
        for (long wanted = 8L * (most + lookahead); ; wanted *= 8)
        {
            int length = (int)Math.Min(wanted, Math.Min(text.Length, MostRead));
            Span<Symbol> symbols = AsSpan(Symbol.Read(string.Concat(prompt, text[..length])));
            List<Token> tokens = WholeWords(symbols, most);
            if (length == text.Length || most == 0 || (tokens.Count >= most && AreSettled(symbols, tokens[^1].End)))
            {
                SetCount(tokens, Math.Min(tokens.Count, most));
                return tokens;
            }

            if (length == MostRead)
            {
                throw new ArgumentException(
                    $"A text has {text.Length} characters, and its tokens depend on more than the first {MostRead}, which is the most that a predictor reads. Shorten it.");
            }
        }
    }

    private static void AddWhole(int id, ReadOnlySpan<Symbol> source, List<Token> tokens, int most)
    {
        if (!source.IsEmpty && tokens.Count < most)
        {
            tokens.Add(new(id, source) { StartsWord = true });
        }
    }

    private static Encoded Join((int Id, int Type)[] template, ReadOnlySpan<Token> first, ReadOnlySpan<Token> second)
    {
        int length = template.Length + first.Length + second.Length;
        List<int> ids = new(length), types = new(length);
        foreach ((int id, int type) in template)
        {
            foreach (Token token in id == FirstText ? first : id == SecondText ? second : [new(id, 0, 0)])
            {
                ids.Add(token.Id);
                types.Add(type);
            }
        }

        return new([.. ids], [.. types]);
    }

    /// <summary>The tokens of as many words as it takes to have enough.</summary>
    private List<Token> WholeWords(ReadOnlySpan<Symbol> symbols, int most)
    {
        List<Token> tokens = [];
        for (int at = 0; at < symbols.Length && tokens.Count < most;)
        {
            (int start, int end, int id) = rawTokens.Next(symbols, at);
            AddNormalized(Normalize(symbols[at..start]), at == 0, tokens, most);
            AddWhole(id, symbols[start..end], tokens, most);
            at = end;
        }

        return tokens;
    }

    /// <summary>Whether so much follows a place that no more text could change the words before it. Spaces may all join one token.</summary>
    private bool AreSettled(ReadOnlySpan<Symbol> symbols, int end)
    {
        while (!symbols.IsEmpty && symbols[0].Start < end)
        {
            symbols = symbols[1..];
        }

        return IsLong(symbols) && IsLong(Normalize(symbols));

        bool IsLong(ReadOnlySpan<Symbol> rest)
        {
            int visible = 0;
            for (int at = 0; at < rest.Length && visible < lookahead; at++)
            {
                visible += rest[at].IsSpace ? 0 : 1;
            }

            return visible == lookahead;
        }
    }

    private string Normalize(string text) => string.Concat(Normalize(AsSpan(Symbol.Read(text))).ToArray().Select(symbol => char.ConvertFromUtf32(symbol.Code)));

    private ReadOnlySpan<Symbol> Normalize(ReadOnlySpan<Symbol> text)
    {
        foreach (Normalizer step in normalizers)
        {
            List<Symbol> result = new(text.Length);
            step(text, result);
            text = AsSpan(result);
        }

        return text;
    }

    private void AddNormalized(ReadOnlySpan<Symbol> text, bool isFirst, List<Token> tokens, int most)
    {
        for (int at = 0; at < text.Length && tokens.Count < most;)
        {
            (int start, int end, int id) = normalizedTokens.Next(text, at);
            AddWords(text[at..start], isFirst && at == 0, tokens, most);
            AddWhole(id, text[start..end], tokens, most);
            at = end;
        }
    }

    private void AddWords(ReadOnlySpan<Symbol> text, bool isFirst, List<Token> tokens, int most)
    {
        if (spacing is (int mark, string prepend, bool splits))
        {
            List<Symbol> marked = new(text.Length + 1);
            Normalizers.MarkSpaces(text, marked, mark, prepend == "always" || (prepend == "first" && isFirst), splits);
            text = AsSpan(marked);
        }

        while (!text.IsEmpty && tokens.Count < most)
        {
            (int length, bool isDropped) = splitter(text);
            if (!isDropped)
            {
                int first = tokens.Count;
                cut(text[..length], tokens);
                tokens[first] = tokens[first] with { StartsWord = true };
            }

            text = text[length..];
        }
    }
}
