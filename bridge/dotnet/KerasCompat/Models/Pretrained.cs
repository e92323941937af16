namespace KerasCompat;

/// <summary>Published text and image models, as ordinary <see cref="Model"/>s.</summary>
public static class Pretrained
{
    /// <summary>Downloads a model, or takes it from the cache or a folder. It reads safetensors only, and runs no code from the repository.</summary>
    /// <param name="name">A name on the Hugging Face Hub, such as <c>"sentence-transformers/all-MiniLM-L6-v2"</c>, or a local folder.</param>
    /// <param name="classNames">Freezes the body, and gives it a new head with a logit for each name.</param>
    /// <param name="revision">A branch, tag or commit of the repository.</param>
    /// <returns>A model that takes texts, pairs of texts with shape (n, 2), or images with values from 0 to 255.</returns>
    /// <exception cref="ArgumentException">The architecture is unknown, the files do not fit it, or the class names are too few or repeat.</exception>
    /// <exception cref="IOException">The model is not found, is gated, or cannot be downloaded.</exception>
    /// <example><code>
    /// using Model embedder = Pretrained.Load("sentence-transformers/all-MiniLM-L6-v2");
    /// NDArray vectors = embedder.Predict(NDArray.From(["a text", "another"]));
    /// Console.WriteLine(vectors.Shape);
    /// </code></example>
    public static Model Load(string name, IEnumerable<string>? classNames = null, string? revision = null) =>
        Py.CallUnrecorded<Model>("kc.pretrained.load", [Arguments.Required(name)], ("class_names", Model.Listed(classNames)), ("revision", revision));

    /// <summary>Makes the body trainable. Compile the model again afterwards, with a small learning rate.</summary>
    /// <param name="model">A model from <see cref="Load"/>, or one that holds it.</param>
    /// <param name="loraRank">Leaves the body's weights frozen, and trains a change of this rank to each kernel.</param>
    /// <exception cref="ArgumentException">The rank is below 1, or the model has LoRA already.</exception>
    /// <exception cref="InvalidOperationException">Another thread is fitting the model.</exception>
    public static void Unfreeze(Model model, int? loraRank = null) => Py.CallUnrecorded<Nothing>("pretrained.unfreeze", [Arguments.Required(model), loraRank]);

    /// <summary>The part of a text model after its tokenizer. Its saved file opens in stock Keras.</summary>
    /// <param name="model">A text model from <see cref="Load"/>, trained or not.</param>
    /// <returns>A model with the same weights, not copies, that takes what <see cref="Tokenize"/> gives.</returns>
    /// <exception cref="ArgumentException">It is no text model from <see cref="Load"/>.</exception>
    public static Model IdModel(Model model) => Py.Call<Model>("kc.pretrained.id_model", Arguments.Required(model));

    /// <summary>Turns texts into a model's token ids, padded to the longest text.</summary>
    /// <param name="model">A text model from <see cref="Load"/>.</param>
    /// <param name="texts">Texts, or pairs with shape (n, 2).</param>
    /// <returns><c>input_ids</c>, <c>attention_mask</c>, and <c>token_type_ids</c> if the model takes them.</returns>
    /// <exception cref="ArgumentException">It is no text model from <see cref="Load"/>, or the array holds something else.</exception>
    public static NamedArrays Tokenize(Model model, Data texts) =>
        new(Py.Call<Dictionary<string, NDArray>>("kc.pretrained.tokenize", Arguments.Required(model), Arguments.Required(texts)));
}
