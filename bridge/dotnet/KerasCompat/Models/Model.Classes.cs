using System.Runtime.CompilerServices;

namespace KerasCompat;

public partial class Model
{
    private string? tokenizerRecord; // a tokenizer never changes, and its record takes seconds to make

    /// <summary>The name of each class, or none. Saving, cloning and exporting keep them.</summary>
    public IReadOnlyList<string> ClassNames
    {
        get => Py.Call<string[]>("pretrained.class_names", this);
        set => Py.Call("pretrained.set_class_names", this, Listed(Arguments.Required(value)));
    }

    /// <summary>Finds the likeliest class of each example. A single output unit stands for the second of two class names.</summary>
    /// <param name="x">The inputs, as for <see cref="Predict"/>.</param>
    /// <returns>One class for each example, in their order.</returns>
    /// <exception cref="ArgumentException">The model cannot take the inputs, or gives NaN for them.</exception>
    /// <exception cref="InvalidOperationException">The model has no <see cref="ClassNames"/>, or no one output with a score for each.</exception>
    public Classification[] Classify(Data x) => Array.ConvertAll(Classify(x, top: 1), row => row[0]);

    /// <summary>Finds the likeliest class of each text.</summary>
    /// <param name="texts">One text or many.</param>
    /// <returns>One class for each text, in their order.</returns>
    /// <exception cref="ArgumentException">A text is null, or the model takes something else.</exception>
    /// <exception cref="InvalidOperationException">The model has no <see cref="ClassNames"/>, or no one output with a score for each.</exception>
    [OverloadResolutionPriority(1)] // a string[] is Data too
    public Classification[] Classify(params IEnumerable<string> texts) => Classify(NDArray.From(Arguments.Required(texts).ToArray()));

    /// <summary>Finds the likeliest few classes of each example.</summary>
    /// <param name="x">The inputs, as for <see cref="Predict"/>.</param>
    /// <param name="top">The most classes to give for each example.</param>
    /// <returns>The classes of each example, the likeliest first.</returns>
    /// <exception cref="ArgumentException"><paramref name="top"/> is below 1, or the model cannot take the inputs, or gives NaN for them.</exception>
    /// <exception cref="InvalidOperationException">The model has no <see cref="ClassNames"/>, or no one output with a score for each.</exception>
    public Classification[][] Classify(Data x, int top)
    {
        IReadOnlyList<string> names = ClassScores.Required(ClassNames);
        return ClassScores.Rank(PredictAll(x), names, ClassActivation(), top);
    }

    /// <summary>Finds what a token classifier labels in each text, in whole words. A text that is too long for the model is read in parts.</summary>
    /// <param name="texts">One text or many.</param>
    /// <returns>The entities of each text, in their order.</returns>
    /// <exception cref="ArgumentException">A text is null.</exception>
    /// <exception cref="InvalidOperationException">The model is not a pretrained token classifier.</exception>
    public NamedEntity[][] FindEntities(params IEnumerable<string> texts) => FindEntities(texts, EntityGrouping.Words);

    /// <summary>Finds what a token classifier labels in each text. A text that is too long for the model is read in parts.</summary>
    /// <param name="texts">The texts.</param>
    /// <param name="grouping">Whether an entity may end inside a word.</param>
    /// <returns>The entities of each text, in their order.</returns>
    /// <exception cref="ArgumentException">A text is null.</exception>
    /// <exception cref="InvalidOperationException">The model is not a pretrained token classifier.</exception>
    public NamedEntity[][] FindEntities(IEnumerable<string> texts, EntityGrouping grouping)
    {
        tokenizerRecord ??= Py.Call<string?>("pretrained.tokenizer_record", this);
        return Entities.Find(tokenizerRecord, texts, ClassNames, x => Predict(x), grouping, ClassActivation());
    }

    internal static string[]? Listed(IEnumerable<string>? classNames) => classNames?.Select(name => Arguments.Required(name, nameof(classNames))).ToArray();

    private string? ClassActivation() => Py.Call<string?>("pretrained.class_activation", this);
}
