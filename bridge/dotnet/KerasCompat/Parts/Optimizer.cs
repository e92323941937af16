namespace KerasCompat;

/// <summary>
/// An optimizer: a name such as <c>"adam"</c>, one of <see cref="Optimizers"/>, or a class that derives from this one
/// and overrides <see cref="UpdateStep"/>.
/// </summary>
/// <example><code>
/// using var model = new Sequential(Layers.Input(3), Layers.Dense(1));
/// model.Compile(new SignDescent(0.01), "mse");
/// model.Fit(NDArray.Zeros((8, 3)), NDArray.Zeros((8, 1)), verbose: 0);
///
/// sealed class SignDescent(double rate) : Optimizer(rate)
/// {
///     protected override void UpdateStep(Tensor gradient, Variable variable, Tensor learningRate) =>
///         variable.AssignSub(learningRate * Ops.Sign(gradient));
/// }
/// </code></example>
public class Optimizer : Configurable
{
    /// <summary>For an optimizer that is written in C#. The base class applies these settings, and loading restores them.</summary>
    /// <param name="learningRate">A fixed rate or a schedule.</param>
    /// <param name="weightDecay">The share of each variable, times the rate, that is taken off at each update.</param>
    /// <param name="clipnorm">The greatest norm of each gradient.</param>
    /// <param name="clipvalue">The greatest magnitude of each value in a gradient.</param>
    /// <param name="globalClipnorm">The greatest norm of all gradients together.</param>
    /// <param name="useEma">Whether to keep a moving average of the variables, which replaces them when a fit ends.</param>
    /// <param name="emaMomentum">The share of that average that each update keeps; 0.99 by default.</param>
    /// <param name="gradientAccumulationSteps">How many batches' gradients are averaged for one update.</param>
    /// <param name="name">Its name. Left out, it is made from the class's.</param>
    /// <exception cref="ArgumentException">A setting is out of range, or more than one kind of clipping is asked for.</exception>
    protected Optimizer(
        LearningRate learningRate,
        double? weightDecay = null,
        double? clipnorm = null,
        double? clipvalue = null,
        double? globalClipnorm = null,
        bool? useEma = null,
        double? emaMomentum = null,
        int? gradientAccumulationSteps = null,
        string? name = null)
    {
        Peer = new(this);
        Dictionary<string, Delegate> entries = new()
        {
            ["build_state"] = Peer.Entry(static (Optimizer optimizer, Variable[] variables) =>
            {
                optimizer.BuildState(variables);
                return true;
            }),
            ["update_step"] = Peer.Entry(static (Optimizer optimizer, (Tensor Gradient, Variable Variable, Tensor Rate) update) =>
            {
                optimizer.UpdateStep(update.Gradient, update.Variable, update.Rate);
                return true;
            }),
        };
        CreatePeer(entries, new()
        {
            ["learning_rate"] = Arguments.Required(learningRate),
            ["weight_decay"] = weightDecay,
            ["clipnorm"] = clipnorm,
            ["clipvalue"] = clipvalue,
            ["global_clipnorm"] = globalClipnorm,
            ["use_ema"] = useEma,
            ["ema_momentum"] = emaMomentum,
            ["gradient_accumulation_steps"] = gradientAccumulationSteps,
            ["name"] = name,
        });
    }

    /// <summary>The current rate. It can be set unless it follows a schedule.</summary>
    /// <exception cref="ArgumentException">It is set, but follows a schedule.</exception>
    public double LearningRate
    {
        get => Get<double>("learning_rate");
        set => Set("learning_rate", value);
    }

    /// <summary>The number of updates so far.</summary>
    public long Iterations => Get<long>("iterations");

    /// <summary>Its state, such as the moments.</summary>
    public IReadOnlyList<Variable> Variables => Get<Variable[]>("variables");

    /// <summary><see cref="Iterations"/> as a float32 scalar, for <see cref="UpdateStep"/>. It is 0 in the first update.</summary>
    protected Tensor Step => Ops.Cast(Get<Tensor>("iterations"), DType.Float32);

    private protected override string Family => "optimizers";

    /// <summary>A new optimizer of this name, with its defaults.</summary>
    /// <param name="name">Keras's name for it, such as <c>"adam"</c>.</param>
    /// <exception cref="ArgumentException">There is no such optimizer.</exception>
    public static implicit operator Optimizer(string name) => Py.Call<Optimizer>("kc.optimizers.get", Arguments.Required(name));

    /// <summary>Makes its state. It is needed only if the first <see cref="Apply"/> has just some of the variables.</summary>
    /// <param name="variables">All that it will ever update.</param>
    public void Build(IReadOnlyList<Variable> variables) => Py.Call("models.exclusively", this, "build", Arguments.Required(variables));

    /// <summary>Updates each variable by its gradient.</summary>
    /// <param name="gradients">One for each variable, or null to leave that variable alone.</param>
    /// <param name="variables">The variables.</param>
    /// <exception cref="ArgumentException">The counts differ, every gradient is null, or it was built for other variables.</exception>
    public void Apply(IReadOnlyList<Tensor?> gradients, IReadOnlyList<Variable> variables) =>
        Py.CallUnrecorded<Nothing>("parts.apply_gradients", [this, Arguments.Required(gradients), Arguments.Required(variables)]);

    /// <summary>Prepares a loss for differentiation, in a loop of your own.</summary>
    /// <param name="loss">The loss.</param>
    /// <returns>The loss scaled up if this is a LossScaleOptimizer, and otherwise as it is.</returns>
    public Tensor ScaleLoss(Tensor loss) => Invoke<Tensor>("scale_loss", ("loss", Arguments.Required(loss)));

    /// <summary>Spares some variables from weight decay. It must come before the first update.</summary>
    /// <param name="names">Regular expressions that are searched for in each variable's name.</param>
    /// <exception cref="ArgumentException">The optimizer is built already.</exception>
    public void ExcludeFromWeightDecay(params IReadOnlyList<string> names) => Invoke<Nothing>("exclude_from_weight_decay", ("var_names", names));

    /// <summary>Ends a loop of your own as <c>Fit</c> ends: with <c>useEma</c>, the variables take their moving averages.</summary>
    /// <param name="variables">The variables that it was built for, in that order.</param>
    public void FinalizeVariableValues(IReadOnlyList<Variable> variables) =>
        Py.Call("models.exclusively", this, "finalize_variable_values", Arguments.Required(variables));

    /// <summary>Makes its state with <see cref="AddVariable(string, Variable, Initializer?)"/>. It runs once, before the first update.</summary>
    /// <param name="variables">The variables that it will update. They can be the keys of a dictionary.</param>
    protected virtual void BuildState(IReadOnlyList<Variable> variables)
    {
    }

    /// <summary>Updates one variable and its state. In <c>Fit</c> it runs once for each variable, on placeholders.</summary>
    /// <param name="gradient">The variable's gradient: clipped, of its shape and of its dtype.</param>
    /// <param name="variable">The variable to assign to.</param>
    /// <param name="learningRate">The rate of this update.</param>
    /// <exception cref="InvalidOperationException">It is not overridden.</exception>
    protected virtual void UpdateStep(Tensor gradient, Variable variable, Tensor learningRate) =>
        throw new InvalidOperationException($"{GetType().Name} must override UpdateStep.");

    /// <summary>Adds state for one variable, in <see cref="BuildState"/>. It is saved with the optimizer.</summary>
    /// <param name="name">What it holds, such as <c>"momentum"</c>.</param>
    /// <param name="like">The variable whose shape and dtype it takes.</param>
    /// <param name="initializer">How it starts; zeros by default.</param>
    /// <returns>The new variable.</returns>
    protected Variable AddVariable(string name, Variable like, Initializer? initializer = null) =>
        Invoke<Variable>("add_variable_from_reference", ("reference_variable", Arguments.Required(like)), ("name", name), ("initializer", initializer));

    /// <summary>Adds state of any shape, in <see cref="BuildState"/>. It is saved with the optimizer.</summary>
    /// <param name="name">What it holds.</param>
    /// <param name="shape">Its shape; <c>[]</c> for a scalar.</param>
    /// <param name="initializer">How it starts; zeros by default.</param>
    /// <param name="dtype">Its type; float32 by default.</param>
    /// <returns>The new variable.</returns>
    protected Variable AddVariable(string name, Shape shape, Initializer? initializer = null, DType? dtype = null) =>
        Invoke<Variable>("add_variable", ("shape", Arguments.Required(shape)), ("name", name), ("initializer", initializer), ("dtype", dtype));
}
