/// <summary>TensorFlow Serving's REST API, as https://www.tensorflow.org/tfx/serving/api_rest describes it.</summary>
internal static class ProtocolCases
{
    [Case]
    public static async Task AnswersInTheFormThatItWasAsked()
    {
        await using Service one = await Service.Start("double.onnx"), two = await Service.Start("ab.onnx");
        await one.Answers("""{"instances": [[1, 2.5], [0.1, -3e0]]}""", """{"predictions":[[2.0,5.0],[0.2,-6.0]]}""");
        await one.Answers("""{"signature_name": "serving_default", "instances": [{"input_layer": [1, 2]}]}""", """{"predictions":[[2.0,4.0]]}""");
        await one.Answers("\uFEFF{\"inputs\": [[1, 2]]}", """{"outputs":[[2.0,4.0]]}""");
        await one.Answers("""{"inputs": {"input_layer": [[NaN,-Infinity],[Infinity, 0]]}}""", """{"outputs":[[NaN,-Infinity],[Infinity,0.0]]}""");
        await two.Answers("""{"instances": [{"a": 5, "b": 3}, {"B": 1, "A": 0}]}""", """{"predictions":[{"less":2.0,"more":8.0},{"less":-1.0,"more":1.0}]}""");
        await two.Answers("""{"inputs": {"a": [5, 0], "b": [3, 1]}}""", """{"outputs":{"less":[2.0,-1.0],"more":[8.0,1.0]}}""");
    }

    [Case]
    public static async Task CarriesEveryTypeExactlyAndRefusesWhatItCannotHold()
    {
        (string DType, string Held, string Refused)[] types =
        [
            ("bool", "true,false", "1"), ("int8", "-128,127", "128"), ("int16", "-32768", "1.5"), ("int32", "2147483647", "NaN"),
            ("int64", "9007199254740993", "\"1\""), ("uint8", "255", "-1"), ("uint16", "65535", "true"), ("uint32", "4294967295", "null"),
            ("uint64", "18446744073709551615", "Infinity"), ("float16", "0.5,NaN", "70000"), ("float32", "0.1,1E+30,-0.0", "1e300"),
            ("float64", "0.30000000000000004", "1e400"), ("string", "\"é \\\" NaN\",\"\",{\"b64\":\"/wA=\"}", "NaN"),
        ];
        await using Service service = await Service.Start(
            "double.onnx",
            build: builder => Array.ForEach(types, type => builder.Services.AddPredictor(type.DType, Service.Written($"identity_{type.DType}.onnx"))),
            map: app => Array.ForEach(types, type => app.MapPredictor(type.DType)));
        foreach ((string dtype, string held, string refused) in types)
        {
            await service.Answers($$"""{"instances": [{{held}}]}""", $$"""{"predictions":[{{held}}]}""", $"/v1/models/{dtype}:predict");
            await service.Refuses($$"""{"instances": [{{refused}}]}""", 400, $"holds {refused}, which is not {dtype}", $"/v1/models/{dtype}:predict");
        }

        await service.Refuses("""{"inputs": 1e-30}""", 400, "not int32", "/v1/models/int32:predict");
        await service.Answers("""{"inputs": 3.0}""", """{"outputs":3}""", "/v1/models/int32:predict");
        await service.Refuses("""{"inputs": ["\ud800"]}""", 400, "not string", "/v1/models/string:predict");
        await service.Refuses("""{"inputs": [{"\ud800": 1}]}""", 400, "", "/v1/models/string:predict");
        await service.Refuses("""{"inputs": [1]}""", 404, "other:predict", "/v1/models/other:predict");
    }

    [Case]
    public static async Task TakesAndGivesBytesThroughTensorFlow()
    {
        await using Service service = await Service.Start("bytes");
        await service.Answers(
            """{"signature_name": "measure", "instances": [{"b64": "iVBORw=="}, {"data": {"b64": "-_8"}}, "é"]}""",
            """{"predictions":[{"length":4,"same_bytes":{"b64":"iVBORw=="}},{"length":2,"same_bytes":{"b64":"+/8="}},{"length":2,"same_bytes":{"b64":"w6k="}}]}""");
        await service.Refuses("""{"instances": [{"b64": "*"}]}""", 400, "base64");
    }

    [Case]
    public static async Task TakesTexts()
    {
        await using Service service = await Service.Start("words.onnx");
        await service.Answers("""{"instances": ["a b c", "é"]}""", """{"predictions":[[3.0,2.5],[1.0,2.5]]}""");
        await service.Answers("""{"inputs": {"text": [["a b", "c d"]]}}""", """{"outputs":[[4.0,2.5]]}""");
        await service.Refuses("""{"inputs": "a b"}""", 400, "shape (n)");
        Same(service.Predictor.Classify("one two three", "one").Select(best => best.Name), ["long", "short"]);
        That((await service.Send(null, "/v1/models/m/metadata")).Body.Length < 1000);
    }

    [Case]
    public static async Task TakesRecords()
    {
        await using Service service = await Service.Start("dated.onnx", options => options.MaxRequestRows = 2);
        await service.Answers(
            """{"instances": [{"start": "1970-01-03T01:01:00+01:00", "tripKm": 3, "fare": 9}, {"Start": null, "Trip km": NaN}]}""",
            """{"predictions":[[2.0,60.0,0.0,3.0],[NaN,NaN,NaN,NaN]]}""");
        await service.Answers("""{"inputs": {"Start": ["1970-01-02"], "Trip_km": [[4]]}}""", """{"outputs":[[1.0,0.0,0.0,4.0]]}""");
        await service.Refuses("""{"instances": [{"Start": "01/02/2024", "Trip km": 1}]}""", 400, "\"01/02/2024\"");
        await service.Refuses("""{"instances": [{"Start": null, "Trip km": Infinity}]}""", 400, "finite");
        await service.Refuses("""{"instances": [{"Start": null}]}""", 400, "no \"Trip km\"");
        await service.Refuses("""{"instances": [[1, 2]]}""", 400, "by name");
        await service.Refuses("""{"inputs": {"Start": [null], "Trip km": [1, 2]}}""", 400, "rows");
        await service.Refuses("""{"inputs": {"Start": [null], "Trip km": [1, 2, 3]}}""", 413, "2 rows");
        That((await service.Send(null, "/v1/models/m/metadata")).Body.Contains("\"Start\":{\"dtype\":\"DT_STRING\""));
        Equal(await service.Predictor.PredictRecordsAsync([new { Start = new DateOnly(1970, 1, 2), TripKm = 4m }]), NDArray.From([1f, 0, 0, 4], 1, 4));
        using Table table = Table.From([new { Start = new DateOnly(1970, 1, 2), TripKm = 4m }]);
        Equal(await service.Predictor.PredictAsync(table), NDArray.From([1f, 0, 0, 4], 1, 4));
    }

    [Case]
    public static async Task TellsItsStatusAndMetadata()
    {
        const string Tensor = """{"dtype":"DT_FLOAT","tensor_shape":{"dim":[{"size":"-1","name":""},{"size":"2","name":""}],"unknown_rank":false},"name":""";
        await using Service service = await Service.Start("double.onnx");
        foreach (string url in new[] { "/v1/models/m", "/v1/models/m/versions/1" })
        {
            await service.Answers(null, """{"model_version_status":[{"version":"1","state":"AVAILABLE","status":{"error_code":"OK","error_message":""}}]}""", url);
            await service.Answers(
                null,
                """{"model_spec":{"name":"m","signature_name":"","version":"1"},"metadata":{"signature_def":{"signature_def":{"serving_default":"""
                + """{"inputs":{"input_layer":@"input_layer"}},"outputs":{"dense":@"dense"}},"method_name":"tensorflow/serving/predict"}}}}}""".Replace("@", Tensor),
                $"{url}/metadata");
        }

        await service.Refuses(null, 404, "version 1, not 2", "/v1/models/m/versions/2/metadata");
        await service.Refuses(null, 404, "labels/stable", "/v1/models/m/labels/stable");
        await service.Refuses("{}", 404, "NAME:predict", "/v1/models/m:classify");
        await service.Refuses(null, 405, "POST");
    }

    [Case]
    public static async Task NamesTheCauseOfEachBadRequest()
    {
        await using Service service = await Service.Start("ab.onnx", options => options.MaxRequestRows = 3);
        (string Body, string Cause)[] faults =
        [
            ("", "empty"),
            ("""{"instances": [""", "not valid JSON"),
            (new('[', 1000), "depth"),
            ("[]", "either"),
            ("""{"instances": [], "inputs": []}""", "either"),
            ("""{"instances": []}""", "one or more rows"),
            ("""{"instances": [1]}""", "names each input"),
            ("""{"instances": [{"a": 1, "b": 1}, {"a": 1}]}""", "Instance 1 lacks the input \"b\""),
            ("""{"instances": [{"a": 1, "b": 1}, {"a": [1], "b": 1}]}""", "differ in length"),
            ("""{"inputs": {"a": [1], "b": [1], "c": [1]}}""", "unknown input \"c\""),
            ("""{"inputs": {"a": [1], "b": [1], "a": [1]}}""", "Duplicate"),
            ("""{"inputs": {"a": [1], "b": [1], "A": [1]}}""", "twice"),
            ("""{"inputs": {"a": [[1, 2]], "b": [1]}}""", "shape (1, 2)"),
            ("""{"inputs": {"a": [1, 2], "b": [1]}}""", "rows"),
            ("""{"inputs": {"a": [1NaN], "b": [1]}}""", "not valid JSON"),
            ("""{"signature_name": "other", "inputs": {"a": [1], "b": [1]}}""", "no signature \"other\""),
        ];
        foreach ((string body, string cause) in faults)
        {
            await service.Refuses(body, 400, cause);
        }

        await service.Refuses("""{"inputs": {"a": [1, 2, 3, 4], "b": [1, 2, 3, 4]}}""", 413, "at most 3 rows");
        await service.Refuses("""{"instances": [1, 2, 3, 4]}""", 413, "at most 3 rows");
    }
}
