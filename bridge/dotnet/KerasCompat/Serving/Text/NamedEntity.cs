namespace KerasCompat;

/// <summary>A part of a text that a token classifier has labelled, such as the name of a person.</summary>
/// <param name="Name">The name of its class without <c>B-</c> or <c>I-</c>, such as <c>PER</c>.</param>
/// <param name="Text">The part itself, which is <c>text[Start..End]</c>.</param>
/// <param name="Start">Its first index in the .NET string.</param>
/// <param name="End">The index after its last.</param>
/// <param name="Probability">The mean over the words or tokens that it is made of.</param>
public sealed record NamedEntity(string Name, string Text, int Start, int End, float Probability);

/// <summary>What gets a class of its own, before neighbours of one class are joined into an entity.</summary>
public enum EntityGrouping
{
    /// <summary>Each word takes the class of its first token, so no entity ends inside a word. transformers calls this "first".</summary>
    Words,

    /// <summary>Each token keeps its class. transformers calls this "simple".</summary>
    Tokens,
}
